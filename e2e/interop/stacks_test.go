package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/beevik/etree"

	"castile/internal/testenv"
)

// A stack knows how to run one implementation of SOAP.
type stack struct {
	name string
	// require skips the test unless the stack is installed.
	require func(t *testing.T)
	// compile, if there is one, fills a folder that is then given to client and server.
	compile func(t *testing.T, dir string)
	client  func(t *testing.T, p pairing, built, url string) *exec.Cmd
	// server also returns the arguments that point `castile wsdl call` at it.
	server func(t *testing.T, p pairing, built, address string) (*exec.Cmd, []string)
	// sendsInstead holds, as JSON, the fields that the stack cannot write as the others do.
	sendsInstead map[string]string
}

// builds compiles each stack once.
type builds struct {
	root string
	once sync.Map
}

func (s stack) build(t *testing.T, b *builds) string {
	s.require(t)
	dir := filepath.Join(b.root, s.name)
	if s.compile != nil {
		once, _ := b.once.LoadOrStore(s.name, new(sync.Once))
		once.(*sync.Once).Do(func() {
			if err := os.Mkdir(dir, 0o700); err != nil {
				t.Fatal(err)
			}
			s.compile(t, dir)
		})
	}
	return dir
}

func requireCommand(t *testing.T, what string, argv ...string) {
	if exec.Command(argv[0], argv[1:]...).Run() != nil {
		testenv.Missing(t, what)
	}
}

func requireFile(t *testing.T, what, path string) {
	if _, err := os.Stat(path); err != nil {
		testenv.Missing(t, what)
	}
}

func published(address string) []string { return []string{"http://" + address + "/?wsdl"} }

var php = stack{
	name:    "PHP",
	require: func(t *testing.T) { requireCommand(t, "the packages php-cli and php-soap", "php", "--ri", "soap") },
	client: func(_ *testing.T, p pairing, _, url string) *exec.Cmd {
		return exec.Command("php", testdata("php/client.php"), url+"?wsdl", p.port, p.contract)
	},
	server: func(_ *testing.T, p pairing, _, address string) (*exec.Cmd, []string) {
		command := exec.Command("php", "-q", "-S", address, testdata("php/server.php"))
		command.Env = append(os.Environ(), "WSDL="+p.wsdl, "CONTRACT="+p.contract)
		return command, append(published(address), "--endpoint", "http://"+address+"/")
	},
}

// systemPython is the one that Debian's packages install for.
const systemPython = "/usr/bin/python3"

var zeep = stack{
	name:    "zeep",
	require: func(t *testing.T) { requireCommand(t, "the package python3-zeep", systemPython, "-c", "import zeep") },
	client: func(_ *testing.T, p pairing, _, url string) *exec.Cmd {
		return exec.Command(systemPython, "-X", "utf8", testdata("zeep/client.py"), url+"?wsdl", p.port)
	},
}

var node = stack{
	name: "node-soap",
	require: func(t *testing.T) {
		testenv.Program(t, "node")
		requireFile(t, "node-soap: run `npm ci` in e2e/interop", "node_modules/soap")
	},
	client: func(_ *testing.T, p pairing, _, url string) *exec.Cmd {
		return exec.Command("node", testdata("node/peer.js"), "client", url+"?wsdl", p.port)
	},
	server: func(_ *testing.T, p pairing, _, address string) (*exec.Cmd, []string) {
		return exec.Command("node", testdata("node/peer.js"), "server", p.wsdl, p.port, address),
			append(published(address), "--endpoint", "http://"+address+"/")
	},
}

var (
	jaxwsPath = jars("jaxws-rt")
	axisPath  = jars("axis", "axis-jaxrpc", "axis-saaj", "commons-discovery", "commons-logging", "wsdl4j", "javax.mail", "javax.activation")
)

var jaxws = stack{
	name: "JAX-WS",
	require: func(t *testing.T) {
		testenv.Program(t, "javac")
		testenv.Program(t, "wsimport")
	},
	compile: func(t *testing.T, dir string) {
		run(t, 0, exec.Command("wsimport", "-quiet", "-extension", "-XadditionalHeaders", "-Xnocompile", "-p", "shop", "-d", dir, testdata("document.wsdl")))
		javac(t, jaxwsPath, dir, "jaxws/Peer.java")
	},
	client: func(_ *testing.T, p pairing, built, url string) *exec.Cmd {
		return java(jaxwsPath+":"+built, "Peer", "client", url+"?wsdl", p.port, strconv.FormatBool(p.mtom))
	},
	server: func(_ *testing.T, p pairing, built, address string) (*exec.Cmd, []string) {
		return java(jaxwsPath+":"+built, "Peer", "server", "http://"+address+"/", p.port, strconv.FormatBool(p.mtom)), published(address)
	},
}

var axis = stack{
	name: "Axis",
	require: func(t *testing.T) {
		testenv.Program(t, "javac")
		requireFile(t, "the package libaxis-java", jars("axis"))
	},
	compile: func(t *testing.T, dir string) {
		contract := filepath.Join(dir, "shop.wsdl")
		copyWithoutSOAP12(t, testdata("encoded.wsdl"), contract)
		run(t, 0, java(axisPath, "org.apache.axis.wsdl.WSDL2Java", "--server-side", "-p", "shop", "-o", dir, contract))
		javac(t, axisPath, dir, "axis/Peer.java")
	},
	client: func(_ *testing.T, _ pairing, built, url string) *exec.Cmd {
		return java(axisPath+":"+built, "Peer", "client", url)
	},
	server: func(_ *testing.T, p pairing, built, address string) (*exec.Cmd, []string) {
		url := "http://" + address + "/axis/services/Soap11"
		return java(axisPath+":"+built, "Peer", "server", url, filepath.Join(built, "shop", "deploy.wsdd")), []string{p.wsdl, "--endpoint", url}
	},
	sendsInstead: map[string]string{"omitted": "null"},
}

// copyWithoutSOAP12 is for Axis, whose generator stops at a SOAP 1.2 binding with a fault.
func copyWithoutSOAP12(t *testing.T, from, to string) {
	contract := etree.NewDocument()
	if err := contract.ReadFromFile(from); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"//binding[@name='Soap12Binding']", "//port[@name='Soap12']"} {
		element := contract.FindElement(path)
		element.Parent().RemoveChild(element)
	}
	if err := contract.WriteToFile(to); err != nil {
		t.Fatal(err)
	}
}

func jars(names ...string) string {
	return "/usr/share/java/" + strings.Join(names, ".jar:/usr/share/java/") + ".jar"
}

func java(classPath string, args ...string) *exec.Cmd {
	return exec.Command("java", append([]string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8", "-cp", classPath}, args...)...)
}

func javac(t *testing.T, classPath, dir, peer string) {
	generated, _ := filepath.Glob(filepath.Join(dir, "shop", "*.java")) // the pattern is well-formed
	run(t, 0, exec.Command("javac", append([]string{"-encoding", "UTF-8", "-nowarn", "-cp", classPath, "-d", dir, testdata(peer)}, generated...)...))
}
