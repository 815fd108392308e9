<?php
// Usage: php client.php WSDL-URL PORT document|encoded
require __DIR__ . '/order.php';

[, $wsdl, $port, $contract] = $argv;
$encoded = $contract === 'encoded';
$client = new SoapClient($wsdl, options($port));
$arguments = fn(string $name, $value) => [$encoded ? $value : [$name => $value]];

$session = new SoapHeader('urn:shop', 'Session', ['token' => 's-1']);
$reply = $client->__soapCall('Exchange', $arguments('order', order($encoded)), null, $session, $headers);
describe($encoded ? $reply : $reply->answer);
fact('header', $headers['Receipt']->token);

try {
    $client->__soapCall('Reserve', $arguments('sku', 'A-1'));
} catch (SoapFault $fault) {
    $shortage = $fault->detail->Shortage->enc_value ?? $fault->detail->Shortage;
    fact('fault', "{$fault->getMessage()}: $shortage->sku $shortage->available");
}

$client->__soapCall('Announce', $arguments('event', 'shipped'));
