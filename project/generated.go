package project

import (
	"fmt"
	"net/url"

	"castile/wsdl"
)

// Namespace returns the namespace of the contract that is generated for a process or service.
func Namespace(name string) string { return "urn:castile:" + url.PathEscape(name) }

// GenerateContract returns the contract of a process or service that has no WSDL of its own.
func GenerateContract(name, documentation string, operations []wsdl.OperationDescription) (*wsdl.Contract, error) {
	text, err := wsdl.Generate(wsdl.Description{Name: name, Namespace: Namespace(name), Documentation: documentation, Operations: operations})
	if err != nil {
		return nil, fmt.Errorf("the WSDL of %s: %w", name, err)
	}
	return wsdl.Parse(name+".wsdl", text)
}

// GeneratedContract describes the operations of an HTTP, SQL or command service as SOAP.
func (s *Service) GeneratedContract() (*wsdl.Contract, error) {
	var operations []wsdl.OperationDescription
	for _, name := range s.OperationNames() {
		operation, err := s.Operation(name)
		if err != nil {
			return nil, err
		}
		operations = append(operations, wsdl.OperationDescription{Name: name, Input: operation.Request, Output: operation.Reply})
	}
	return GenerateContract(s.Name, "", operations)
}
