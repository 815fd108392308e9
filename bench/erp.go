package main

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
)

const (
	callsPerInstance = 5
	linesPerOrder    = 5
	remark           = "in stock, leaves with the evening lorry"

	envelopeStart = `<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/"><soap:Body>`
	envelopeEnd   = `</soap:Body></soap:Envelope>`
)

var replyEnd = "x</token>" + strings.Repeat(
	"<line><sku>BOLT-M8-0040</sku><available>1200</available><warehouse>Rotterdam 2</warehouse><remark>"+remark+"</remark></line>",
	linesPerOrder) + "</PostResponse>" + envelopeEnd

// erp answers Post with about 1 KB, adding an x to the token, so that an instance's result proves its five calls.
// It shares the machine with the contender, so it does no more than that.
type erp struct{ calls atomic.Int64 }

func (e *erp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := make([]byte, max(r.ContentLength, 0))
	_, err := io.ReadFull(r.Body, request)
	_, token, found := bytes.Cut(request, []byte("token>"))
	token, _, _ = bytes.Cut(token, []byte("<"))
	if err != nil || !found {
		http.Error(w, "no token", http.StatusBadRequest)
		return
	}
	e.calls.Add(1)
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	_, _ = io.WriteString(w, envelopeStart+`<PostResponse xmlns="urn:bench:erp"><token>`+string(token)+replyEnd)
}
