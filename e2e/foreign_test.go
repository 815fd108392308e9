package e2e

import (
	"path/filepath"
	"testing"

	"castile/internal/testenv"
)

func TestNeitherEndOfTheWireIsOurs(t *testing.T) {
	t.Parallel()
	php, python := testenv.PHP(t), testenv.Zeep(t)
	erp := startDaemonAt(t, func(address string) []string { return []string{php, "-S", address, "testdata/erp.php"} },
		"ERP_WSDL="+filepath.Join(orderExample, "erp.wsdl"))
	const want = "confirmed 74.70 SO-R-Müller & <Söhne>-3\n" +
		"rejected the credit limit is 1000.00\n" +
		"backordered only 100 in stock\n" +
		"same instance: completed confirmed\n"

	testenv.EachDatabase(t, func(t *testing.T, url string) {
		s := serve(t, orderExample, "--db", url, "ERP_URL=http://"+erp.address)
		wsdl := s.url + "/soap/order?wsdl"
		equal(t, execute(t, nil, php, "testdata/client.php", wsdl, password, "1"), answer{0, want})
		equal(t, execute(t, nil, php, "testdata/client.php", wsdl, password, "2"), answer{0, want})
		equal(t, execute(t, nil, python, "testdata/client.py", wsdl, password), answer{0, want})
	})
}

func startDaemonAt(t *testing.T, argv func(address string) []string, env ...string) *daemon {
	t.Helper()
	address := freeAddress(t)
	return startDaemon(t, address, env, argv(address)...)
}
