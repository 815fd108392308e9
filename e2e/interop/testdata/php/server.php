<?php
// Usage: WSDL=FILE CONTRACT=document|literal|encoded php -S ADDRESS server.php
require __DIR__ . '/order.php';

class Shop
{
    public function __construct(private SoapServer $server, private bool $rpc, private bool $encoded)
    {
    }

    public function Session($header)
    {
        fact('header', $header->token);
    }

    public function Exchange($request)
    {
        describe($this->rpc ? $request : $request->order);
        $this->server->addSoapHeader(new SoapHeader('urn:shop', 'Receipt', new SoapVar(
            [new SoapVar('r-1', XSD_STRING, null, null, 'token', $this->encoded ? null : 'urn:shop')], SOAP_ENC_OBJECT)));
        return $this->rpc ? order($this->encoded) : ['answer' => order(false)];
    }

    public function Reserve($request)
    {
        $shortage = (object) ['sku' => $this->rpc ? $request : $request->sku, 'available' => 3];
        throw new SoapFault('Server', 'too few', null, $shortage, 'OutOfStock');
    }

    public function Announce($request)
    {
        fact('event', $this->rpc ? $request : $request->event);
    }
}

$server = new SoapServer(getenv('WSDL'), options('Soap11'));
$server->setObject(new Shop($server, getenv('CONTRACT') !== 'document', getenv('CONTRACT') === 'encoded'));
$server->handle();
