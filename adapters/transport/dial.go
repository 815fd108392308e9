package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"

	"castile/adapters"
)

// A dialer opens connections. Whatever fails here fails before the request.
type dialer struct {
	tls   *tls.Config
	proxy *url.URL
}

var tlsVersions = map[string]uint16{"1.0": tls.VersionTLS10, "1.1": tls.VersionTLS11, "1.2": tls.VersionTLS12, "1.3": tls.VersionTLS13}

func newDialer(settings *adapters.Settings) (*dialer, error) {
	t := cmp.Or(settings.TLS, &adapters.TLS{})
	d := &dialer{tls: &tls.Config{
		ServerName:         t.ServerName,
		MinVersion:         tlsVersions[cmp.Or(t.MinVersion, "1.2")],
		ClientSessionCache: tls.NewLRUClientSessionCache(0),
	}}
	d.proxy, _ = adapters.ParseEndpoint(string(settings.Proxy)) // valid or empty
	if t.Renegotiation {
		d.tls.Renegotiation = tls.RenegotiateFreelyAsClient
	}
	if t.LegacyCiphers {
		for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
			d.tls.CipherSuites = append(d.tls.CipherSuites, suite.ID)
		}
	}
	if t.Certificate != "" {
		pair, err := settings.KeyPair("tls", t.Certificate, t.Key)
		if err != nil {
			return nil, err
		}
		// It is offered whichever authorities the server lists, because those lists are often wrong.
		d.tls.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	if t.CA != "" {
		authorities, err := settings.Certificates("tls.ca", t.CA)
		if err != nil {
			return nil, err
		}
		d.tls.RootCAs = x509.NewCertPool()
		for _, authority := range authorities {
			d.tls.RootCAs.AddCert(authority)
		}
	}
	return d, nil
}

func (d *dialer) dial(ctx context.Context, u *url.URL, home bool) (*conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address(cmp.Or(d.proxy, u)))
	if err != nil {
		return nil, err
	}
	c := newConn(socket, origin{u.Scheme, u.Host})
	if u.Scheme == "https" {
		if err := d.secure(ctx, c, u, home); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

func (d *dialer) secure(ctx context.Context, c *conn, u *url.URL, home bool) error {
	defer context.AfterFunc(ctx, c.interrupt)()
	if d.proxy != nil {
		if err := d.tunnel(c, address(u)); err != nil {
			return fmt.Errorf("proxy %s: %w", d.proxy.Host, err)
		}
	}
	config := d.tls.Clone()
	if config.ServerName == "" || !home {
		config.ServerName = u.Hostname()
	}
	secure := tls.Client(c.socket, config)
	c.Conn, c.heard = secure, false
	if err := secure.Handshake(); err != nil {
		return fmt.Errorf("TLS handshake: %w", err)
	}
	return nil
}

func (d *dialer) tunnel(c *conn, to string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to}, Host: to, Header: http.Header{"User-Agent": userAgent}}
	d.authorize(request.Header)
	if err := request.Write(c); err != nil {
		return err
	}
	head, err := c.readHead(request) //nolint:bodyclose // its body is the tunnel
	if err == nil && head.StatusCode/100 != 2 {
		err = fmt.Errorf("HTTP %d %s", head.StatusCode, http.StatusText(head.StatusCode))
	}
	return err
}

func (d *dialer) authorize(header http.Header) {
	if account := adapters.AccountOf(d.proxy); account != nil {
		header.Set("Proxy-Authorization", "Basic "+string(account.Basic()))
	}
}

func address(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}
