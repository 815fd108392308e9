package wsdl_test

import (
	"fmt"
	"log"

	"castile/value"
	"castile/wsdl"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func json(text string) *value.Object { return must(value.ParseJSON([]byte(text))).(*value.Object) }

func stockContract() *wsdl.Contract {
	record := func(name string, kind value.Kind) *value.Type {
		return &value.Type{Kind: value.RecordKind, Fields: []value.Field{{Name: name, Type: &value.Type{Kind: kind}, Required: true}}}
	}
	document := must(wsdl.Generate(wsdl.Description{Name: "Stock", Namespace: "urn:stock", Operations: []wsdl.OperationDescription{
		{Name: "GetStock", Input: record("sku", value.StringKind), Output: record("quantity", value.DecimalKind)},
	}}))
	return must(wsdl.Parse("stock.wsdl", document))
}

// A call from both ends. Carrying the bytes between them is up to the caller.
func Example() {
	contract := stockContract()
	operation := must(contract.Operation("GetStock", ""))

	call := must(operation.EncodeRequest(json(`{"sku": "0010"}`), wsdl.WriteOptions{}))
	body, contentType := call.Pack()

	request := must(contract.ReadRequest(body, contentType, call.SOAPAction(), wsdl.ReadOptions{Strict: true}))
	fmt.Println(request.Operation.Name, value.JSON(request.Input))
	body, contentType = must(request.Reply(json(`{"quantity": 12.50}`), wsdl.WriteOptions{})).Pack()

	response := must(operation.DecodeResponse(body, contentType, wsdl.ReadOptions{}))
	fmt.Println(value.JSON(response.Output))
	// Output:
	// GetStock {"sku":"0010"}
	// {"quantity":12.50}
}

func ExampleOperation_EncodeRequest() {
	operation := must(stockContract().Operation("GetStock", ""))
	_, err := operation.EncodeRequest(json(`{"SKU": "0010"}`), wsdl.WriteOptions{})
	fmt.Println(err)
	// Output: SKU: is not a known field (did you mean "sku"?)
}

func ExampleOperation_Tree() {
	fmt.Print(must(stockContract().Operation("GetStock", "")).Tree())
	// Output:
	// input:
	//   sku: string (nillable)
	// output:
	//   quantity: decimal (nillable)
}
