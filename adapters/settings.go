package adapters

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"
)

// The defaults of settings left at zero.
const (
	DefaultTimeout      = 30 * time.Second
	DefaultConcurrency  = 64
	DefaultMaxReplySize = 64 << 20
	DefaultIdleTimeout  = time.Second
	DefaultCooldown     = 30 * time.Second
	DefaultTimestampTTL = 5 * time.Minute
)

// Settings say how a service is reached today. They are never part of a deployed version.
// The zero value is valid; docs/connections.md is the reference.
type Settings struct {
	// Dir is the folder that the paths of certificates and keys are relative to.
	Dir string `yaml:"-"`

	// These apply to every kind of service.
	Timeout     time.Duration `yaml:"timeout"`
	Concurrency int           `yaml:"concurrency"`
	RateLimit   *RateLimit    `yaml:"rate_limit"`
	Breaker     *Breaker      `yaml:"breaker"`
	Maintenance []Window      `yaml:"maintenance"`

	// These apply to whatever travels over HTTP.
	Endpoint     string            `yaml:"endpoint"` // for SOAP, the WSDL's address if empty
	Auth         *Auth             `yaml:"auth"`
	TLS          *TLS              `yaml:"tls"`
	HTTPHeaders  map[string]Secret `yaml:"http_headers"`
	Proxy        Secret            `yaml:"proxy"` // an http:// URL; the environment's is not used
	Gzip         bool              `yaml:"gzip"`  // compress requests; compressed replies are always accepted
	RetryOn503   bool              `yaml:"retry_on_503"`
	MaxReplySize int64             `yaml:"max_reply_size"` // in bytes, once inflated
	IdleTimeout  time.Duration     `yaml:"idle_timeout"`   // keep it below the server's

	// These apply to SOAP.
	WSSecurity      *WSSecurity   `yaml:"ws_security"`
	WSAddressing    *WSAddressing `yaml:"ws_addressing"`
	MTOM            bool          `yaml:"mtom"`
	Charset         string        `yaml:"charset"` // of replies, whatever they claim
	ReplaceControls bool          `yaml:"replace_control_characters"`
	Login           *Login        `yaml:"login"`
}

// A RateLimit spaces calls evenly.
type RateLimit struct {
	Calls int           `yaml:"calls"`
	Per   time.Duration `yaml:"per"`   // a second if zero
	Burst int           `yaml:"burst"` // calls that may start together after a lull; 1 if zero
}

// A Breaker makes calls wait once Failures attempts in a row got no answer. After Cooldown, one call tries alone.
type Breaker struct {
	Failures int           `yaml:"failures"`
	Cooldown time.Duration `yaml:"cooldown"`
}

// A Window is a weekly period in which calls wait.
type Window struct {
	Days []string `yaml:"days"` // on which it begins, as mon or Monday; every day if empty
	From string   `yaml:"from"` // 22:00
	To   string   `yaml:"to"`   // on the next day unless later than From
	Zone string   `yaml:"time_zone"`
}

// Auth holds one kind of HTTP credentials.
type Auth struct {
	Basic  *Account `yaml:"basic"`
	NTLM   *Account `yaml:"ntlm"` // the user is DOMAIN\name or name@domain
	Bearer Secret   `yaml:"bearer"`
}

// An Account is a user's name and password.
type Account struct {
	Username string `yaml:"username"`
	Password Secret `yaml:"password"`
}

// TLS names PEM files and relaxes what old servers need relaxed. The server's certificate is always verified.
type TLS struct {
	Certificate   string `yaml:"certificate"`
	Key           string `yaml:"key"` // the certificate's file if empty
	CA            string `yaml:"ca"`  // trusted instead of the system's authorities
	ServerName    string `yaml:"server_name"`
	Renegotiation bool   `yaml:"renegotiation"`
	MinVersion    string `yaml:"min_version"` // 1.0 to 1.3; 1.2 if empty
	LegacyCiphers bool   `yaml:"legacy_ciphers"`
}

// WSSecurity says what the wsse:Security header holds, and what is asked of the reply's.
type WSSecurity struct {
	UsernameToken *UsernameToken `yaml:"username_token"`
	Timestamp     bool           `yaml:"timestamp"` // implied by signing it
	TTL           time.Duration  `yaml:"ttl"`       // of the timestamp
	Sign          *Signing       `yaml:"sign"`
	Verify        *Verification  `yaml:"verify"`
	// OmitMustUnderstand is for servers that read the header in application code, and fault if it is mandatory.
	OmitMustUnderstand bool `yaml:"omit_must_understand"`
}

// A UsernameToken is a password in the SOAP header.
type UsernameToken struct {
	Username string `yaml:"username"`
	Password Secret `yaml:"password"`
	Digest   bool   `yaml:"digest"` // implies Nonce and Created
	Nonce    bool   `yaml:"nonce"`
	Created  bool   `yaml:"created"`
}

// Signing says how requests are signed.
type Signing struct {
	Certificate string `yaml:"certificate"`
	Key         string `yaml:"key"`       // the certificate's file if empty
	Algorithm   string `yaml:"algorithm"` // sha1, sha256 (if empty), sha384 or sha512
	Digest      string `yaml:"digest"`    // as Algorithm if empty
	// Parts are body, timestamp, username_token, addressing, or a header's local name; the first two if empty.
	Parts []string `yaml:"parts"`
	// KeyReference is token (if empty), issuer_serial, thumbprint or subject_key_id.
	KeyReference string `yaml:"key_reference"`
}

// Verification requires that replies are signed by one of the certificates in a file.
type Verification struct {
	Certificate string `yaml:"certificate"`
}

// WSAddressing adds the Action, MessageID, ReplyTo and To headers.
type WSAddressing struct {
	Version string `yaml:"version"` // 1.0 (if empty) or 2004/08
	To      string `yaml:"to"`      // the endpoint if empty
}

// A Login is an operation that opens a session for the other calls. Keys are dotted paths, such as Header.sessionId.
type Login struct {
	Operation string            `yaml:"operation"`
	Input     map[string]string `yaml:"input"`   // plain text, not expressions
	Secrets   map[string]Secret `yaml:"secrets"` // the rest of the input

	// These are expressions over the login's `reply` and `headers`.
	Check    string            `yaml:"check"`    // false if the login was refused, for services that send no fault
	Headers  map[string]string `yaml:"headers"`  // SOAP headers of later calls
	Fields   map[string]string `yaml:"fields"`   // input fields of later calls
	Endpoint string            `yaml:"endpoint"` // where later calls go

	// Expired names the faults that mean the session has ended and the call was not carried out.
	Expired []string `yaml:"expired"`
}

// CallTimeout returns the longest that an attempt takes.
func (s *Settings) CallTimeout() time.Duration { return cmp.Or(s.Timeout, DefaultTimeout) }

// Path returns where a file named in the settings is.
func (s *Settings) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// Files returns the names of the certificate and key files, as written.
func (s *Settings) Files() []string {
	var names []string
	if t := s.TLS; t != nil {
		names = append(names, t.Certificate, t.Key, t.CA)
	}
	if w := s.WSSecurity; w != nil && w.Sign != nil {
		names = append(names, w.Sign.Certificate, w.Sign.Key)
	}
	if w := s.WSSecurity; w != nil && w.Verify != nil {
		names = append(names, w.Verify.Certificate)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
