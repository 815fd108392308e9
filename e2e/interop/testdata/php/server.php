<?php
// Usage: WSDL=FILE php -S ADDRESS server.php
require __DIR__ . '/order.php';

class Shop
{
    public function __construct(private SoapServer $server, private bool $encoded)
    {
    }

    public function Session($header)
    {
        fact('header', $header->token);
    }

    public function Exchange($request)
    {
        describe($this->encoded ? $request : $request->order);
        $this->server->addSoapHeader(new SoapHeader('urn:shop', 'Receipt', new SoapVar(
            [new SoapVar('r-1', XSD_STRING, null, null, 'token', $this->encoded ? null : 'urn:shop')], SOAP_ENC_OBJECT)));
        return $this->encoded ? order(true) : ['answer' => order(false)];
    }

    public function Reserve($request)
    {
        $shortage = (object) ['sku' => $this->encoded ? $request : $request->sku, 'available' => 3];
        throw new SoapFault('Server', 'too few', null, $shortage, 'OutOfStock');
    }

    public function Announce($request)
    {
        fact('event', $this->encoded ? $request : $request->event);
    }
}

$server = new SoapServer(getenv('WSDL'), options('Soap11'));
$server->setObject(new Shop($server, basename(getenv('WSDL')) === 'encoded.wsdl'));
$server->handle();
