package transport_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"castile/adapters"
	"castile/adapters/transport"
	"castile/task"
)

var basic = &adapters.Auth{Basic: &adapters.Account{Username: "ada", Password: "hunter2"}}

func echoCredentials(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "[%s|%s]", r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"))
}

func TestCredentialsGoWithTheFirstRequest(t *testing.T) {
	endpoint := serve(t, echoCredentials)
	for want, settings := range map[string]adapters.Settings{
		"[Basic YWRhOmh1bnRlcjI=|]": {Endpoint: endpoint, Auth: basic},
		"[Basic dTpw|]":             {Endpoint: strings.Replace(endpoint, "//", "//u:p@", 1)},
		"[Bearer abc|k]":            {Endpoint: endpoint, Auth: &adapters.Auth{Bearer: "abc"}, HTTPHeaders: map[string]adapters.Secret{"x-api-key": "k"}},
	} {
		expect(t, connect(t, settings), task.Replied, want)
	}
}

func TestCredentialsStayHomeWithoutAnEndpoint(t *testing.T) {
	client := connect(t, adapters.Settings{Auth: basic})
	first, _ := adapters.ParseEndpoint(serve(t, echoCredentials))
	second, _ := adapters.ParseEndpoint(serve(t, echoCredentials))
	for want, r := range map[string]*transport.Request{"[Basic YWRhOmh1bnRlcjI=|]": {URL: first}, "[|]": {URL: second, Home: first}} {
		if got := attempt(t.Context(), client, r); got.Message != want {
			t.Errorf("got %s, want %s", got.Message, want)
		}
	}
}

func TestFetchKeepsCredentialsToTheConfiguredHost(t *testing.T) {
	elsewhere := serve(t, echoCredentials)
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to, moved := map[string]string{"/away": elsewhere, "/near": "wsdl", "/loop": "loop"}[r.URL.Path]; moved {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		fmt.Fprint(w, compress(r.Header.Get("Authorization")))
	})
	client := connect(t, adapters.Settings{Endpoint: home, Auth: basic, HTTPHeaders: map[string]adapters.Secret{"X-Api-Key": "k"}})
	for location, want := range map[string]string{home + "/near": "Basic YWRhOmh1bnRlcjI=", home + "/away": "[|]", elsewhere: "[|]"} {
		if got, _, err := client.Fetch(t.Context(), location); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v, want %q", location, got, err, want)
		}
	}
	for _, location := range []string{home + "/loop", "file:///schema.xsd"} {
		if _, _, err := client.Fetch(t.Context(), location); err == nil {
			t.Errorf("%s was fetched", location)
		}
	}
}

func TestRefusedLoginIsNotHammered(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	client := connect(t, adapters.Settings{Auth: basic, Endpoint: serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Error(w, "no: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	})})
	for round, kind := range []task.Kind{task.Unsent, task.Refused} {
		time.Sleep(time.Duration(round) * time.Second)
		var callers sync.WaitGroup
		for range 16 {
			callers.Go(func() {
				if got := expect(t, client, kind, ""); got.RetryAfter <= 0 || strings.Contains(got.Message, "YWRh") {
					t.Errorf("%+v", got)
				}
			})
		}
		callers.Wait()
		if n := int(requests.Load()); n != round+1 {
			t.Fatalf("the service saw %d logins in %d rounds", n, round+1)
		}
	}
}

// ntlmServer checks NTLMv2 proofs for the account of MS-NLMP 4.2.4: Domain\User, whose password is Password.
type ntlmServer struct {
	scheme     string
	perRequest bool
	carriedOut atomic.Int32
}

func (s *ntlmServer) handle(p *peer) {
	var nonce []byte
	authenticated := false
	for r := p.next(); r != nil; r = p.next() {
		text, ours := strings.CutPrefix(r.Header.Get("Authorization"), s.scheme+" ")
		token, _ := base64.StdEncoding.DecodeString(text)
		offer := s.scheme
		if ours && token[8] == 1 {
			authenticated, nonce = false, []byte(rand.Text()[:8])
			const empty = "\x00\x00\x00\x00\x00\x00\x00\x00"
			offer += " " + base64.StdEncoding.EncodeToString([]byte("NTLMSSP\x00\x02\x00\x00\x00"+empty+"\x01\x02\x00\x00"+string(nonce)+empty+empty))
		} else if ours {
			authenticated = proves(token, nonce)
		}
		if !authenticated {
			fmt.Fprintf(p, "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic\r\nWWW-Authenticate: %s\r\nContent-Length: 2\r\n\r\nno", offer)
			continue
		}
		authenticated = !s.perRequest
		s.carriedOut.Add(1)
		fmt.Fprint(p, ok)
	}
}

func proves(token, nonce []byte) bool {
	key, _ := hex.DecodeString("0c868a403bfd7a93a3001ef22ef02e3f")
	proof := token[binary.LittleEndian.Uint32(token[24:]):][:binary.LittleEndian.Uint16(token[20:])]
	mac := hmac.New(md5.New, key)
	mac.Write(nonce)
	mac.Write(proof[16:])
	return bytes.Equal(mac.Sum(nil), proof[:16])
}

func TestNTLM(t *testing.T) {
	for _, server := range []*ntlmServer{{scheme: "NTLM"}, {scheme: "Negotiate"}, {scheme: "NTLM", perRequest: true}} {
		endpoint := serveRaw(t, server.handle)
		as := func(password adapters.Secret) adapters.Settings {
			return adapters.Settings{Endpoint: endpoint, Auth: &adapters.Auth{NTLM: &adapters.Account{Username: `Domain\User`, Password: password}}}
		}
		client := connect(t, as("Password"))
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				for range 10 {
					expect(t, client, task.Replied, "ok")
				}
			})
		}
		callers.Wait()
		expect(t, connect(t, as("wrong")), task.Unsent, "401")
		if n := server.carriedOut.Load(); n != 80 {
			t.Errorf("%s: %d calls carried out, want 80", server.scheme, n)
		}
	}
}

func TestNTLMSendsOnceToAServerThatAsksForNoLogin(t *testing.T) {
	var requests atomic.Int32
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, requests.Add(1), r.ContentLength) })
	expect(t, connect(t, adapters.Settings{Endpoint: endpoint, Auth: &adapters.Auth{NTLM: basic.Basic}}), task.Replied, "1 5")
}
