package notify

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	netmail "net/mail"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/wneessen/go-mail"

	"castile/internal/store"
	"castile/internal/testenv"
	"castile/people/org"
	"castile/project"
)

const secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A mailbox is an SMTP session that takes mail only from castile, who can sign in only after STARTTLS.
type mailbox struct {
	signedIn bool
	to       []string
	got      chan<- letter
}

type letter struct {
	to   []string
	text string
}

func (*mailbox) AuthMechanisms() []string { return []string{sasl.Plain} }
func (*mailbox) Logout() error            { return nil }
func (m *mailbox) Reset()                 { m.to = nil }

func (m *mailbox) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if m.signedIn = user == "castile" && password == "pw"; !m.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (m *mailbox) Mail(string, *smtp.MailOptions) error {
	if !m.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (m *mailbox) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "gone@") {
		return errors.New("no such mailbox")
	}
	m.to = append(m.to, to)
	return nil
}

func (m *mailbox) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	m.got <- letter{m.to, string(text)}
	return err
}

func startSMTP(t *testing.T) (mailer *Mailer, trust mail.Option, got chan letter) {
	t.Helper()
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	got = make(chan letter, 2000)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailbox{got: got}, nil }))
	server.TLSConfig = &tls.Config{Certificates: certified.TLS.Certificates}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	mailer, err = NewMailer("smtp://castile@"+listener.Addr().String(), "pw", "castile@example.com")
	must(t, err)
	roots := certified.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	return mailer, mail.WithTLSConfig(&tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}), got
}

// tellOf stores incidents for the recipients, and runs a Notifier until only those in left have notices.
func tellOf(t *testing.T, url string, settings Settings, count int, recipients []string, left ...string) {
	t.Helper()
	s, err := store.Open(t.Context(), url)
	must(t, err)
	defer s.Close()
	committer := store.NewCommitter(s, slog.Default(), nil)
	defer committer.Close()
	must(t, committer.Submit(func(b *store.Batch) {
		for _, recipient := range recipients {
			for i := range count {
				b.AddNotice(store.Notice{Recipient: recipient, Item: store.Item{Instance: fmt.Sprint("i", i), Number: 1},
					Kind: "fault", Process: "order\r\nBcc: spy@example.com", Activity: "reserve", OpenedAt: time.Now()})
			}
		}
	}).Wait())

	settings.Every = 20 * time.Millisecond
	n := &Notifier{Settings: settings, Store: s, Log: slog.New(slog.DiscardHandler)}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	go func() {
		for pause(ctx, settings.Every) {
			if waiting, err := s.NoticeRecipients(ctx); err == nil && slices.Equal(waiting, left) {
				stop()
			}
		}
	}()
	if n.Run(ctx, func() bool { return true }); errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.Fatal("the notices were not delivered")
	}
}

func TestAThousandIncidentsAreOneMail(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		mailer, trust, got := startSMTP(t)
		mailer.options = append(mailer.options, trust)
		tellOf(t, url, Settings{Mail: mailer}, 1000, []string{"mailto:ann@example.com", "mailto:gone@example.com"}, "mailto:gone@example.com")
		if len(got) != 1 {
			t.Fatalf("got %d mails", len(got))
		}
		letter := <-got
		message, err := netmail.ReadMessage(strings.NewReader(letter.text))
		must(t, err)
		if !slices.Equal(letter.to, []string{"ann@example.com"}) || message.Header.Get("Bcc") != "" ||
			!strings.HasPrefix(message.Header.Get("Subject"), "Castile: 1000 incidents in order") || !strings.Contains(letter.text, "and 995 more") {
			t.Errorf("to %v:\n%s", letter.to, letter.text)
		}
	})
}

func TestMailIsNotSentToAServerWhoseCertificateIsUnknown(t *testing.T) {
	mailer, _, got := startSMTP(t)
	err := mailer.send(t.Context(), "ann@example.com", digestOf([]store.Notice{{}}))
	if _, unknown := errors.AsType[*tls.CertificateVerificationError](err); !unknown || len(got) > 0 {
		t.Errorf("got %v and %d mails", err, len(got))
	}
}

func TestAWebhookIsSignedAndTriedUntilItIsTaken(t *testing.T) {
	signer, err := NewSigner(secret)
	must(t, err)
	var calls atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var digest Digest
		if err := errors.Join(signer.key.Verify(body, r.Header), json.Unmarshal(body, &digest)); err != nil || r.URL.Path != "/" || digest.Count != 3 {
			t.Errorf("%s got %s: %v", r.URL.Path, body, err)
		}
		switch calls.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	}))
	defer receiver.Close()
	tellOf(t, t.TempDir()+"/castile.db", Settings{Signer: signer, Webhook: receiver.URL}, 3, []string{serverWebhook})
	if calls.Load() != 3 {
		t.Errorf("got %d calls, want 3", calls.Load())
	}
}

func TestRecipientsFallBackToTheServersAdministrators(t *testing.T) {
	o, _ := org.Parse("org.yaml", []byte(`
roles: {ops: {webhook: "https://example.com/secret"}}
users: {root: {rights: administer, email: root@example.com}, ann: {roles: ops, email: ann@example.com}, bob: {}}`))
	n := &Notifier{Settings: Settings{Mail: &Mailer{}, Signer: &Signer{}}, Chart: func() *org.Chart { return org.NewChart(o, nil) }}
	for want, named := range map[string]project.Administrators{
		"[mailto:ann@example.com mailto:x@example.com role:ops]": {Roles: []string{"Ops"}, Users: []string{"ann"}, Addresses: []string{"x@example.com"}},
		"[mailto:root@example.com]":                              {Roles: []string{"unknown"}, Users: []string{"bob"}},
	} {
		if got := fmt.Sprint(n.Recipients(named)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
