package notify

import (
	"context"
	"errors"
	"net/url"
	"strconv"

	"github.com/wneessen/go-mail"

	"castile/internal/loopback"
	"castile/people/org"
)

// A Mailer sends through one SMTP server.
type Mailer struct {
	host, from string
	options    []mail.Option
}

// NewMailer takes smtp://[user@]host[:587], where STARTTLS is required unless the host is this machine,
// or smtps://[user@]host[:465].
func NewMailer(server, password, from string) (*Mailer, error) {
	u, err := url.Parse(server)
	if err != nil || u.Hostname() == "" || u.Scheme != "smtp" && u.Scheme != "smtps" {
		return nil, errors.New("write the mail server as smtp://user@host:587 or smtps://user@host:465")
	}
	if _, inURL := u.User.Password(); inURL {
		return nil, errors.New("the mail server's URL holds a password; move it to CASTILE_SMTP_PASSWORD")
	}
	if !org.IsAddress(from) {
		return nil, errors.New("mail needs a sender; give an address such as castile@example.com with --mail-from")
	}
	m := &Mailer{host: u.Hostname(), from: from, options: []mail.Option{mail.WithTimeout(sendTimeout), mail.WithPort(mail.DefaultPortTLS)}}
	if u.Scheme == "smtps" {
		m.options = append(m.options, mail.WithSSL(), mail.WithPort(mail.DefaultPortSSL))
	} else if loopback.Is(m.host) {
		m.options = append(m.options, mail.WithTLSPolicy(mail.TLSOpportunistic))
	}
	if port, err := strconv.Atoi(u.Port()); err == nil {
		m.options = append(m.options, mail.WithPort(port))
	}
	if user := u.User.Username(); user != "" {
		m.options = append(m.options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(user), mail.WithPassword(password))
	}
	_, err = mail.NewClient(m.host, m.options...)
	return m, err
}

func (m *Mailer) send(ctx context.Context, to string, digest *Digest) error {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := errors.Join(message.From(m.from), message.To(to)); err != nil {
		return err
	}
	message.Subject(digest.subject())
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, digest.text())
	client, err := mail.NewClient(m.host, m.options...)
	if err != nil {
		return err
	}
	return client.DialAndSendWithContext(ctx, message)
}
