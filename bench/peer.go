package main

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

type order struct {
	Token    string `xml:"token"`
	Customer string `xml:"customer"`
	Lines    []struct {
		SKU         string `xml:"sku"`
		Quantity    int64  `xml:"quantity"`
		Price       string `xml:"price"`
		Description string `xml:"description"`
	} `xml:"line"`
}

// kept is what order5 keeps of each reply.
type kept struct {
	Token  string `xml:"token"`
	Remark string `xml:"remark"`
}

// servePeer serves order5 the way a Go programmer would write it by hand, on DBOS or with no persistence.
func servePeer(peer, address, database, erpURL string) error {
	erp := erpClient{erpURL, &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	run := func(o order) (kept, error) {
		return order5(o, func(o order) (kept, error) { return erp.post(context.Background(), o) })
	}
	if peer == "dbos" {
		var err error
		if run, err = launchDBOS(database, erp); err != nil {
			return err
		}
	}
	http.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("POST /soap/order5", func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Order order `xml:"Body>Run"`
		}
		var output kept
		err := xml.NewDecoder(r.Body).Decode(&request)
		if err == nil {
			output, err = run(request.Order)
		}
		if err == nil {
			w.Header().Set("Content-Type", "text/xml; charset=utf-8")
			err = writeEnvelope(w, "urn:castile:order5", "RunResponse", output)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return http.ListenAndServe(address, nil)
}

func order5(o order, call func(order) (kept, error)) (output kept, err error) {
	for range callsPerInstance {
		if output, err = call(o); err != nil {
			return output, err
		}
		o.Token = output.Token
	}
	return output, nil
}

func launchDBOS(database string, erp erpClient) (func(order) (kept, error), error) {
	engine, err := dbos.NewContext(context.Background(), dbos.Config{
		AppName:     "order5",
		DatabaseURL: database + "&pool_max_conns=10",
		Logger:      slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		return nil, err
	}
	workflow := func(ctx dbos.Context, o order) (kept, error) {
		return order5(o, func(o order) (kept, error) {
			return dbos.RunAsStep(ctx, func(ctx context.Context) (kept, error) { return erp.post(ctx, o) })
		})
	}
	dbos.RegisterWorkflow(engine, workflow)
	return func(o order) (kept, error) {
		handle, err := dbos.RunWorkflow(engine, workflow, o)
		if err != nil {
			return kept{}, err
		}
		return handle.GetResult()
	}, dbos.Launch(engine)
}

type erpClient struct {
	url  string
	http *http.Client
}

func (c erpClient) post(ctx context.Context, o order) (kept, error) {
	var body bytes.Buffer
	if err := writeEnvelope(&body, "urn:bench:erp", "Post", o); err != nil {
		return kept{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, &body)
	if err != nil {
		return kept{}, err
	}
	request.Header.Set("Content-Type", "text/xml; charset=utf-8")
	response, err := c.http.Do(request)
	if err != nil {
		return kept{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return kept{}, err
	}
	var reply struct {
		Token   string   `xml:"Body>PostResponse>token"`
		Remarks []string `xml:"Body>PostResponse>line>remark"`
	}
	if err := xml.Unmarshal(answer, &reply); err != nil || len(reply.Remarks) == 0 {
		return kept{}, fmt.Errorf("the ERP answered %s: %s", response.Status, answer)
	}
	return kept{reply.Token, reply.Remarks[0]}, nil
}

func writeEnvelope(w io.Writer, namespace, element string, content any) error {
	if _, err := io.WriteString(w, envelopeStart); err != nil {
		return err
	}
	if err := xml.NewEncoder(w).EncodeElement(content, xml.StartElement{Name: xml.Name{Space: namespace, Local: element}}); err != nil {
		return err
	}
	_, err := io.WriteString(w, envelopeEnd)
	return err
}
