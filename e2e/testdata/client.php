<?php
// Usage: client.php WSDL PASSWORD SOAP-VERSION
$client = new SoapClient($argv[1], [
    'login' => 'admin', 'password' => $argv[2], 'soap_version' => (int) $argv[3], 'cache_wsdl' => WSDL_CACHE_NONE,
]);
$order = fn($quantity) => ['customer' => 'ACME', 'item' => 'Müller & <Söhne>', 'quantity' => $quantity];

$reply = $client->Run($order(3));
echo "$reply->status $reply->total $reply->orderNumber\n";
foreach ([50, 500] as $quantity) {
    $reply = $client->Run($order($quantity));
    echo "$reply->status $reply->reason\n";
}

$keyed = $order(1) + ['requestId' => "php-$argv[3]"];
$started = $client->Start($keyed);
if ($client->Run($keyed)->instanceId === $started->instanceId) {
    $status = $client->Status(['instanceId' => $started->instanceId]);
    echo "same instance: $status->state $status->status\n";
}
