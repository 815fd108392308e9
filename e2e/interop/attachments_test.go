package interop

import (
	"strings"
	"testing"
)

func TestSOAPWithAttachments(t *testing.T) {
	t.Parallel()
	jaxws.require(t)
	built, contract := t.TempDir(), testdata("attachments.wsdl")
	javac(t, jaxwsPath, built, "saaj/Peer.java")
	const theirs = `{"title": "theirs", "scan": "AP8NCi0t"}`

	address := freeAddress(t)
	mock := start(t, address, castile(t, "mock", contract, "--listen", address))
	if got := run(t, 0, java(jaxwsPath+":"+built, "Peer", "client", "http://"+address+"/")); strings.TrimSpace(got) != "string scan=64617461" {
		t.Errorf("their client saw %q", got)
	}
	expectJSON(t, mock.await(t, "Swap"), `{"operation": "Swap", "request": `+theirs+`, "attachments": 1, "answer": "reply"}`)

	address = freeAddress(t)
	server := start(t, address, java(jaxwsPath+":"+built, "Peer", "server", "http://"+address+"/"))
	expectJSON(t, run(t, 0, castile(t, "call", contract, "Swap", "--input", `{"title": "ours", "scan": "DQoA"}`, "--endpoint", "http://"+address+"/")), theirs)
	server.await(t, "ours scan=0d0a00")
}
