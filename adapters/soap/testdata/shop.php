<?php
// The shop as PHP's SoapServer implements it.
class Shop
{
    private $user = '';

    public function Security($header)
    {
        $this->user = $header->UsernameToken->Username;
    }

    public function Order($order)
    {
        if ($order->item === 'gold') {
            throw new SoapFault('Server', 'none left', null, ['left' => 0], 'OutOfStock');
        }
        return ['id' => "$this->user:$order->item"];
    }

    public function Notify($notice)
    {
    }
}

$server = new SoapServer(__DIR__ . '/shop.wsdl', ['cache_wsdl' => WSDL_CACHE_NONE]);
$server->setObject(new Shop());
$server->handle();
