<?php
// The order as PHP builds it, and what PHP sees in one that arrives.

function order(bool $encoded): array
{
    $buyer = new SoapVar((object) ['name' => 'Acme', 'vat' => 'DE0012'], SOAP_ENC_OBJECT, 'Company', 'urn:shop');
    $order = [
        'price' => '12345678901234567.890', 'serial' => 9007199254740993, 'cleared' => null, 'empty' => '',
        'text' => ' <b>Żółć & "日本語"</b> ]]> &amp; ', 'emoji' => '📦', 'buyer' => $buyer, 'scan' => "\x00\xff\r\n--", 'tags' => ['007'],
    ];
    return $order + ($encoded
        ? ['payer' => $buyer, 'extras' => ['colour' => 'red']]
        : ['total' => ['_' => '19.90', 'currency' => 'EUR']]);
}

function fact(string $name, $value): void
{
    file_put_contents('php://stdout', "$name=$value\n");
}

function describe(object $order): void
{
    foreach (['price', 'serial', 'cleared', 'omitted', 'empty', 'text', 'emoji'] as $name) {
        fact($name, property_exists($order, $name) ? $order->$name ?? 'nil' : 'absent');
    }
    fact('buyer', "{$order->buyer->name} {$order->buyer->vat}");
    fact('scan', bin2hex($order->scan));
    fact('tags', '[' . implode(',', $order->tags) . ']');
    if (isset($order->total)) {
        fact('total', "{$order->total->_} {$order->total->currency}");
    } else {
        fact('payer', "{$order->payer->name} {$order->payer->vat}");
        fact('extras', http_build_query($order->extras));
    }
}

function options(string $port): array
{
    return [
        'soap_version' => $port === 'Soap12' ? SOAP_1_2 : SOAP_1_1,
        'features' => SOAP_SINGLE_ELEMENT_ARRAYS, 'cache_wsdl' => WSDL_CACHE_NONE,
    ];
}
