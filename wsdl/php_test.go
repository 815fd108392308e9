package wsdl

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"castile/internal/testenv"
	"castile/value"
)

// phpEcho has PHP's SoapServer, which knows only the WSDL, answer a request with its own arguments.
func phpEcho(t *testing.T, c *Contract, o *Operation, input string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "echo.wsdl")
	check(t, os.WriteFile(file, c.Documents[0].Data, 0o600))
	request, err := o.EncodeRequest(object(t, input), WriteOptions{})
	check(t, err)
	php := exec.Command(testenv.Program(t, "php"), "-r", `function Op($argument) { return $argument; }
		$server = new SoapServer($argv[1], ['cache_wsdl' => WSDL_CACHE_NONE]);
		$server->addFunction('Op');
		$server->handle(file_get_contents('php://stdin'));`, file)
	php.Stdin = bytes.NewReader(request.Envelope)
	reply, err := php.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, reply)
	}
	response, err := o.DecodeResponse(reply, "", ReadOptions{Strict: true})
	if err != nil || !value.Equal(response.Output, object(t, input)) {
		t.Errorf("%s came back as %s (%v)", input, reply, err)
	}
}

func TestPHPEchoesEncodedValues(t *testing.T) {
	types := node + arrayType("Nodes", "t:Node[]") + arrayType("Grid", "xsd:int[,]")
	for partType, input := range (table{
		"t:Nodes": `[{"n":1,"next":{"n":2}},{"n":3}]`, "t:Grid": `[[1,2,3],[4,5,6]]`, "apache:Map": `{"a b":1,"c":["x",true]}`, "xsd:anyType": `{"k":[1,"x"],"e":null}`,
	}) {
		c, o := load(t, encoded(`<part name="a" type="`+partType+`"/>`, types).String())
		phpEcho(t, c, o, `{"a":`+input+`}`)
	}
}

func TestPHPServesAGeneratedContract(t *testing.T) {
	integer := &value.Type{Kind: value.IntegerKind}
	c, o := generate(t, record(value.Field{Name: "a b", Type: listOf(integer), Required: true}, value.Field{Name: "grid", Type: listOf(listOf(integer))}))
	phpEcho(t, c, o, `{"a b":[1],"grid":[[1,2],[3]]}`)
}
