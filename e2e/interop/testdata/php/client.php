<?php
// Usage: php client.php WSDL-URL PORT document|literal|encoded
require __DIR__ . '/order.php';

[, $wsdl, $port, $contract] = $argv;
[$rpc, $encoded] = [$contract !== 'document', $contract === 'encoded'];
$client = new SoapClient($wsdl, options($port));
$arguments = fn(string $name, $value) => [$rpc ? $value : [$name => $value]];

$session = new SoapHeader('urn:shop', 'Session', ['token' => 's-1']);
$reply = $client->__soapCall('Exchange', $arguments('order', order($encoded)), null, $session, $headers);
describe($rpc ? $reply : $reply->answer);
fact('header', $headers['Receipt']->token);

try {
    $client->__soapCall('Reserve', $arguments('sku', 'A-1'));
} catch (SoapFault $fault) {
    $shortage = $fault->detail->Shortage->enc_value ?? $fault->detail->Shortage;
    fact('fault', "{$fault->getMessage()}: $shortage->sku $shortage->available");
}

$client->__soapCall('Announce', $arguments('event', 'shipped'));
