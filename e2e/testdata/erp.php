<?php
// The example's ERP on PHP's SoapServer.
class Erp
{
    public function GetStock($request)
    {
        return ['available' => 100, 'unitPrice' => '24.90'];
    }

    public function Reserve($request)
    {
        return ['id' => "R-$request->sku-$request->quantity"];
    }

    public function CheckCredit($request)
    {
        if ($request->amount > 1000) {
            throw new SoapFault('Server', 'over the limit', null, ['limit' => '1000.00'], 'CreditDenied');
        }
        return ['approved' => true];
    }

    public function ConfirmOrder($request)
    {
        return ['orderNumber' => "SO-$request->reservation"];
    }

    public function Release($request)
    {
        return ['released' => true];
    }
}

$server = new SoapServer(getenv('ERP_WSDL'), ['cache_wsdl' => WSDL_CACHE_NONE]);
$server->setClass(Erp::class);
$server->handle();
