package testenv

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// BrokerAdmin is the user that every Broker has, with every right.
const BrokerAdmin = "centre"

// A BrokerUser has only the rights given, which internal/bus/broker computes for a node.
type BrokerUser struct {
	Name                   string
	Publish, Subscribe     []string // on NATS
	Configure, Write, Read string   // on RabbitMQ
}

// A Broker is a real external broker on loopback, which ends with its test.
type Broker struct {
	t       testing.TB
	scheme  string
	dir     string
	servers []*brokerServer
}

type brokerServer struct {
	address      string
	command, env []string
	kill         func()
}

// BrokerPassword returns a user's password on any Broker.
func BrokerPassword(user string) string { return "s3cret-of-" + user }

// URL returns the broker's addresses with a user's credentials.
func (b *Broker) URL(user string) string {
	var urls []string
	for _, s := range b.servers {
		urls = append(urls, (&url.URL{Scheme: b.scheme, User: url.UserPassword(user, BrokerPassword(user)), Host: s.address}).String())
	}
	return strings.Join(urls, ",")
}

// Kill ends every server at once, with no chance to save anything.
func (b *Broker) Kill() {
	for i := range b.servers {
		b.KillServer(i)
	}
}

// KillServer is Kill for one server of a cluster.
func (b *Broker) KillServer(i int) {
	if s := b.servers[i]; s.kill != nil {
		s.kill()
		s.kill = nil
		b.awaitPort(s, false)
	}
}

// untilEOF runs a command, and kills its whole process group once standard input ends.
const untilEOF = `"$@" >>"$0" 2>&1 & read _; kill -KILL 0`

// Start starts the servers that are not running, with the data that they had, and waits until they listen.
func (b *Broker) Start() {
	b.t.Helper()
	for _, s := range b.servers {
		if s.kill != nil {
			continue
		}
		script := exec.Command(Program(b.t, "setsid"), slices.Concat([]string{"sh", "-c", untilEOF, filepath.Join(b.dir, "log")}, s.command)...)
		script.Dir, script.Env = b.dir, append(os.Environ(), s.env...)
		lifeline, err := script.StdinPipe()
		b.must(err)
		b.must(script.Start())
		s.kill = func() { _, _ = lifeline.Close(), script.Wait() }
	}
	for _, s := range b.servers {
		b.awaitPort(s, true)
	}
}

func (b *Broker) awaitPort(s *brokerServer, open bool) {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		conn, err := net.Dial("tcp", s.address)
		if err == nil {
			_ = conn.Close()
		}
		if (err == nil) == open {
			return
		}
	}
	log, _ := os.ReadFile(filepath.Join(b.dir, "log"))
	b.t.Fatalf("the broker at %s did not start or stop:\n%s", s.address, log)
}

func newBroker(t testing.TB, scheme string) *Broker {
	b := &Broker{t: t, scheme: scheme, dir: t.TempDir()}
	t.Cleanup(b.Kill)
	return b
}

func (b *Broker) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *Broker) freeAddress() (address, port string) {
	address, err := FreeAddress()
	b.must(err)
	return address, strings.TrimPrefix(address, "127.0.0.1:")
}

func (b *Broker) write(name string, content []byte) string {
	path := filepath.Join(b.dir, name)
	b.must(os.WriteFile(path, content, 0o600))
	return path
}

type object = map[string]any

func (b *Broker) writeJSON(name string, content object) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // NATS reads no \u escapes
	b.must(encoder.Encode(content))
	return b.write(name, []byte(text.String()))
}

// natsServer has go build the server from its module, and keep it in the build cache.
var natsServer = sync.OnceValues(func() ([]byte, error) {
	find := exec.Command("go", "run", "-exec", "echo", "github.com/nats-io/nats-server/v2")
	find.Dir = Root()
	if _, err := find.Output(); err != nil {
		return nil, err
	}
	again := exec.Command(find.Path, find.Args[1:]...) // only the second run names the cached copy
	again.Dir = find.Dir
	return again.Output()
})

// NATS starts one JetStream server, or a cluster of three or more.
func NATS(t testing.TB, servers int, users ...BrokerUser) *Broker {
	t.Helper()
	b := newBroker(t, "nats")
	program, err := natsServer()
	b.must(err)
	accounts := []object{{"user": BrokerAdmin, "password": BrokerPassword(BrokerAdmin)}}
	for _, u := range users {
		accounts = append(accounts, object{"user": u.Name, "password": BrokerPassword(u.Name),
			"permissions": object{"publish": u.Publish, "subscribe": u.Subscribe}})
	}
	routes := make([]string, servers)
	for i := range routes {
		address, _ := b.freeAddress()
		routes[i] = "nats://" + address
	}
	for i, route := range routes {
		name := fmt.Sprint("server", i)
		address, _ := b.freeAddress()
		config := object{
			"server_name": name, "listen": address, "authorization": object{"users": accounts},
			"jetstream": object{"store_dir": filepath.Join(b.dir, name), "sync_interval": "always"},
		}
		if servers > 1 {
			config["cluster"] = object{"name": "test", "listen": strings.TrimPrefix(route, "nats://"), "routes": routes}
		}
		command := []string{strings.TrimSpace(string(program)), "-c", b.writeJSON(name+".conf", config)}
		b.servers = append(b.servers, &brokerServer{address: address, command: command})
	}
	b.Start()
	return b
}

// rabbitProgram is Debian's server itself. The one on PATH changes to the system's user and folders.
const rabbitProgram = "/usr/lib/rabbitmq/bin/rabbitmq-server"

// RabbitMQ starts a server, with an Erlang port mapper of its own.
func RabbitMQ(t testing.TB, users ...BrokerUser) *Broker {
	t.Helper()
	if _, err := os.Stat(rabbitProgram); err != nil {
		Missing(t, "RabbitMQ, from the package rabbitmq-server")
	}
	b := newBroker(t, "amqp")
	var accounts, permissions []object
	for _, u := range append([]BrokerUser{{Name: BrokerAdmin, Configure: ".*", Write: ".*", Read: ".*"}}, users...) {
		const salt = "salt"
		hash := sha256.Sum256([]byte(salt + BrokerPassword(u.Name)))
		accounts = append(accounts, object{"name": u.Name, "tags": "", "hashing_algorithm": "rabbit_password_hashing_sha256",
			"password_hash": base64.StdEncoding.EncodeToString(append([]byte(salt), hash[:]...))})
		permissions = append(permissions, object{"user": u.Name, "vhost": "/", "configure": u.Configure, "write": u.Write, "read": u.Read})
	}
	definitions := b.writeJSON("definitions.json", object{"vhosts": []object{{"name": "/"}}, "users": accounts, "permissions": permissions})
	address, _ := b.freeAddress()
	_, mapperPort := b.freeAddress()
	_, erlangPort := b.freeAddress()
	b.servers = []*brokerServer{{address: address, command: []string{"sh", "-c", `epmd & exec "$0"`, rabbitProgram}, env: []string{
		"HOME=" + b.dir, "RABBITMQ_NODENAME=test@localhost", "RABBITMQ_LOGS=-", "RABBITMQ_LOG_BASE=" + b.dir,
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(b.dir, "data"),
		"RABBITMQ_CONF_ENV_FILE=" + b.write("env.conf", nil),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + b.write("plugins", []byte("[].")),
		"RABBITMQ_CONFIG_FILE=" + b.write("rabbitmq.conf", fmt.Appendf(nil, "listeners.tcp.1 = %s\nload_definitions = %s\n", address, definitions)),
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + mapperPort, "RABBITMQ_DIST_PORT=" + erlangPort,
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-kernel inet_dist_use_interface {127,0,0,1}",
	}}}
	b.Start()
	return b
}
