package broker

import (
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// centreUser cannot be the name of a node.
const centreUser = "@centre"

// EmbeddedConfig describes the broker inside the process server.
type EmbeddedConfig struct {
	// Dir keeps the queues and the self-made certificate.
	Dir string
	// Listen is a host and port, always served with TLS. Without it, no node can join.
	Listen string
	// CertFile and KeyFile replace the self-made certificate, which tokens pin, by one that nodes check as usual.
	CertFile, KeyFile string
}

// Embedded is a NATS JetStream server that syncs each message to disk before confirming it.
type Embedded struct {
	server   *server.Server
	lock     *flock.Flock
	password string
	pin      []byte
	admits   func(node, password string) bool
}

// StartEmbedded starts a broker. Each node that admits lets in may use its own topics only.
func StartEmbedded(config EmbeddedConfig, admits func(node, password string) bool, log *slog.Logger) (*Embedded, error) {
	e := &Embedded{password: rand.Text(), admits: admits, lock: flock.New(filepath.Join(config.Dir, "lock"))}
	options := &server.Options{
		JetStream: true, StoreDir: config.Dir, SyncAlways: true,
		DontListen: config.Listen == "", NoSigs: true, CustomClientAuthentication: e,
		AuthTimeout: patience.Seconds(), TLSTimeout: patience.Seconds(),
	}
	err := e.claim(config.Dir)
	if err == nil && config.Listen != "" {
		err = e.listen(config, options)
	}
	if err == nil {
		err = e.start(options, log)
	}
	if err != nil {
		_ = e.lock.Unlock()
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	return e, nil
}

// claim keeps a second broker out of the folder. NATS would rewrite the queues there before it found its port taken.
func (e *Embedded) claim(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if locked, err := e.lock.TryLock(); locked || err != nil {
		return err
	}
	return fmt.Errorf("its folder %s is in use by another process, and several engines need an external broker", dir)
}

func (e *Embedded) listen(config EmbeddedConfig, options *server.Options) error {
	host, port, err := net.SplitHostPort(config.Listen)
	if err != nil {
		return err
	}
	options.Host = host
	if options.Port, err = strconv.Atoi(port); err != nil {
		return fmt.Errorf("the port of %s is not a number", config.Listen)
	}
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	var certificate tls.Certificate
	if config.CertFile != "" {
		certificate, err = tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
	} else if certificate, err = ownCertificate(config.Dir); err == nil {
		e.pin = pinOf(certificate.Leaf)
	}
	options.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13}
	return err
}

func (e *Embedded) start(options *server.Options, log *slog.Logger) (err error) {
	if e.server, err = server.NewServer(options); err != nil {
		return err
	}
	fatal := make(chan error, 1)
	e.server.SetLogger(serverLog{log, fatal}, false, false)
	e.server.Start()
	select {
	case err = <-fatal:
	default:
		if !e.server.ReadyForConnections(time.Minute) {
			err = errors.New("it was not ready within a minute")
		}
	}
	if err != nil {
		e.Close()
	}
	return err
}

// Check is the server's authentication hook.
func (e *Embedded) Check(client server.ClientAuthentication) bool {
	user, password := client.GetOpts().Username, client.GetOpts().Password
	if user == centreUser {
		return subtle.ConstantTimeCompare([]byte(password), []byte(e.password)) == 1
	}
	if !e.admits(user, password) {
		return false
	}
	publish, subscribe := NATSPermissions(user)
	client.RegisterUser(&server.User{Username: user, Permissions: &server.Permissions{
		Publish: &server.SubjectPermission{Allow: publish}, Subscribe: &server.SubjectPermission{Allow: subscribe},
	}})
	return true
}

// Endpoint is the centre's way in, which does not use the network.
func (e *Embedded) Endpoint() *Endpoint { return &Endpoint{embedded: e} }

func (e *Embedded) centreOptions() []nats.Option {
	return []nats.Option{nats.InProcessServer(e.server), nats.UserInfo(centreUser, e.password)}
}

// URL returns where the broker listens, or "". A wildcard address becomes the machine's name.
func (e *Embedded) URL() string {
	address, ok := e.server.Addr().(*net.TCPAddr)
	if !ok {
		return ""
	}
	host := address.IP.String()
	if name, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		host = name
	}
	return "tls://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
}

// Pin identifies the self-made certificate, or is nil.
func (e *Embedded) Pin() []byte { return e.pin }

// Expel ends a node's connections, so that it has to be admitted again.
func (e *Embedded) Expel(node string) error {
	open, err := e.server.Connz(&server.ConnzOptions{User: node, Username: true})
	if err != nil {
		return err
	}
	for _, conn := range open.Conns {
		_ = e.server.DisconnectClientByID(conn.Cid) // fails if it has just left
	}
	return nil
}

// Close stops the broker.
func (e *Embedded) Close() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
	_ = e.lock.Unlock()
}

// serverLog passes on the server's errors, and nothing at the levels that may quote a client.
type serverLog struct {
	log   *slog.Logger
	fatal chan error
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}

func (l serverLog) Warnf(format string, args ...any) {
	l.log.Debug("the embedded broker warns", "warning", fmt.Sprintf(format, args...))
}

func (l serverLog) Errorf(format string, args ...any) {
	l.log.Warn("the embedded broker reports an error", "error", fmt.Sprintf(format, args...))
}

func (l serverLog) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}
