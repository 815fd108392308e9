package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const description = "Hexagon bolt M8 x 40, zinc plated"

// A face is one way to start order5 and wait for it.
type face struct {
	path, contentType string
	body              func(token string) string
}

var (
	soapLines = strings.Repeat("<line><sku>BOLT-M8-0040</sku><quantity>12</quantity><price>0.35</price><description>"+
		description+"</description></line>", linesPerOrder)
	soapFace = face{"/soap/order5", "text/xml; charset=utf-8", func(token string) string {
		return envelopeStart + `<Run xmlns="urn:castile:order5"><token>` + token + "</token><customer>ACME</customer>" + soapLines + "</Run>" + envelopeEnd
	}}

	jsonLines = strings.Join(slices.Repeat([]string{`{"sku":"BOLT-M8-0040","quantity":12,"price":0.35,"description":"` +
		description + `"}`}, linesPerOrder), ",")
	restFace = face{"/api/v1/processes/order5/instances?wait=30s", "application/json", func(token string) string {
		return `{"input":{"token":"` + token + `","customer":"ACME","line":[` + jsonLines + `]}}`
	}}
)

// A load is a fixed number of callers, each of whom starts an instance as soon as their last has ended.
type load struct {
	callers          int
	warmUp, duration time.Duration
}

type result struct {
	instances       int64 // warm-up included
	perSecond       float64
	median, slowest time.Duration // slowest is the 99th percentile
}

func (l load) run(address string, f face) (r result, err error) {
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: l.callers}}
	defer client.CloseIdleConnections()
	from := time.Now().Add(l.warmUp)
	until := from.Add(l.duration)
	counts, latencies := make([]int64, l.callers), make([][]time.Duration, l.callers)
	var callers errgroup.Group
	for caller := range l.callers {
		callers.Go(func() error {
			for began := time.Now(); began.Before(until); began = time.Now() {
				if err := f.call(client, address, fmt.Sprintf("%d-%d-", caller, counts[caller])); err != nil {
					return err
				}
				counts[caller]++
				if now := time.Now(); now.After(from) && now.Before(until) {
					latencies[caller] = append(latencies[caller], now.Sub(began))
				}
			}
			return nil
		})
	}
	if err := callers.Wait(); err != nil {
		return r, err
	}
	for _, count := range counts {
		r.instances += count
	}
	measured := slices.Sorted(slices.Values(slices.Concat(latencies...)))
	if len(measured) == 0 {
		return r, fmt.Errorf("no instance ended within %s", l.duration)
	}
	r.perSecond = float64(len(measured)) / l.duration.Seconds()
	r.median, r.slowest = measured[len(measured)/2], measured[len(measured)*99/100]
	return r, nil
}

func (f face) call(client *http.Client, address, token string) error {
	request, err := http.NewRequest(http.MethodPost, "http://"+address+f.path, strings.NewReader(f.body(token)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", f.contentType)
	request.SetBasicAuth("admin", password)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	right := bytes.Contains(answer, []byte(token+strings.Repeat("x", callsPerInstance))) && bytes.Contains(answer, []byte(remark))
	if err == nil && !right {
		return fmt.Errorf("wrong answer: %s: %s", response.Status, answer)
	}
	return err
}
