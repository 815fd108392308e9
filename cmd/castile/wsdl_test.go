package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"castile/internal/testenv"
)

func TestWSDLShowAgreesWithTheCorpusManifest(t *testing.T) {
	manifest, err := os.ReadFile(testenv.Corpus(t, "wsdl/MANIFEST.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		const entry, operations = 0, 7
		columns := strings.Split(row, "\t")
		printed, err := exec.Command("castile", "wsdl", "show", "--json", testenv.Corpus(t, "wsdl/"+columns[entry])).Output()
		var listing listedContract
		if err == nil {
			err = json.Unmarshal(printed, &listing)
		}
		if got := strconv.Itoa(len(listing.Operations)); err != nil || got != columns[operations] {
			t.Errorf("%s: %s operations, want %s (%v)", columns[entry], got, columns[operations], err)
		}
	}
}

func TestWSDLFetchSignsInOnlyAtTheHostItWasGiven(t *testing.T) {
	const schema = `<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:%s">%s</schema>`
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the password went to another host")
		}
		fmt.Fprintf(w, schema, "b", `<simpleType name="Plant"><restriction base="string"><enumeration value="Leeds"/></restriction></simpleType>`)
	}))
	defer elsewhere.Close()
	home := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case user != "ann" || password != "hunter22":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path != "/erp":
			w.WriteHeader(http.StatusNotFound)
		case r.URL.RawQuery == "xsd=1":
			fmt.Fprintf(w, schema, "a", `<import namespace="urn:b" schemaLocation="`+elsewhere.URL+`/b.xsd"/>`)
		default:
			_, _ = io.WriteString(w, `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/"
				xmlns:b="urn:b" xmlns:w="urn:w" targetNamespace="urn:w">
				<types>`+fmt.Sprintf(schema, "w", `<import namespace="urn:a" schemaLocation="?xsd=1"/>`)+`</types>
				<message name="In"><part name="plant" type="b:Plant"/></message>
				<portType name="T"><operation name="Open"><input message="w:In"/></operation></portType>
				<binding name="B" type="w:T"><s:binding style="rpc"/><operation name="Open"><input><s:body use="literal"/></input></operation></binding>
				<service name="Erp"><port name="P" binding="w:B"><s:address location="`+elsewhere.URL+`"/></port></service>
			</definitions>`)
		}
	}))
	defer home.Close()
	expect := func(status int, want string, args ...string) {
		t.Helper()
		command := exec.Command("castile", append([]string{"wsdl"}, args...)...)
		command.Env = append(os.Environ(), passwordVariable+"=hunter22")
		printed, _ := command.CombinedOutput()
		if command.ProcessState.ExitCode() != status || !strings.Contains(string(printed), want) {
			t.Errorf("%s: %s, want status %d and %q in:\n%s", args, command.ProcessState, status, want, printed)
		}
	}

	dir, url := t.TempDir(), home.URL+"/erp?wsdl"
	expect(2, "401", "fetch", url, dir)
	expect(0, "b.xsd", "fetch", url, dir, "--user", "ann")
	expect(2, "say with --endpoint", "call", url, "Open", "--input", `{"plant": "Leeds"}`, "--user", "ann")
	expect(0, `"plant": "Leeds"`, "sample", filepath.Join(dir, "Erp.wsdl"), "Open")
	expect(0, "Plant: one of Leeds", "show", filepath.Join(dir, "Erp.wsdl"), "Plant")

	elsewhere.Close()
	dir = filepath.Join(dir, "later")
	expect(1, "nothing was saved", "fetch", url, dir, "--user", "ann")
	if _, err := os.Stat(dir); err == nil {
		t.Error("an incomplete snapshot was saved")
	}
	expect(0, "cannot import", "fetch", url, dir, "--user", "ann", "--partial")
}
