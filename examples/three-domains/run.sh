#!/bin/sh
# Starts the centre and three departments on ports 8080 to 8083, 9081 to 9083 and 7422. Ctrl-C stops them.
set -eu
cd "$(dirname "$0")"
state=$(mktemp -d)
pids=
trap 'kill $pids; wait; rm -r "$state"' EXIT
trap exit INT TERM

export CASTILE_SERVER=http://127.0.0.1:8080 CASTILE_ADMIN_PASSWORD=example
unset CASTILE_PASSWORD CASTILE_TOKEN CASTILE_USER
castile serve project --org org.yaml --db "$state/centre.db" --log-level warn &
pids=$!
until castile servers >/dev/null 2>&1; do
  kill -0 $pids
  sleep 0.2
done
for user in ann bob bea; do
  echo example | castile users set $user --password-stdin
done

n=0
for id in a b c; do
  n=$((n + 1))
  castile wsdl mock project/office.wsdl --script $id/mock.yaml --listen 127.0.0.1:908$n &
  pids="$pids $!"
  castile servers add $id >"$state/$id.token"
  APP_URL=http://127.0.0.1:908$n castile task-server $id/services.yaml --token-file "$state/$id.token" \
    --db "$state/$id.db" --listen 127.0.0.1:808$n --log-level warn &
  pids="$pids $!"
done

until CASTILE_PASSWORD=example castile users me --user bob --server 127.0.0.1:8082 >/dev/null 2>&1; do sleep 0.2; done
echo "Ready. Go on with README.md in another terminal."
wait
