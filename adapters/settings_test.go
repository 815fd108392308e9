package adapters_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"castile/adapters"
)

func settingsOf(t *testing.T, text string) (s adapters.Settings) {
	t.Helper()
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestValidateNamesTheKey(t *testing.T) {
	for text, key := range map[string]string{
		`endpoint: "ftp://u:hunter2@host"`:                                 "endpoint",
		`{endpoint: "http://u:hunter2@host", auth: {bearer: x}}`:           "endpoint",
		`proxy: "u:hunter2@host"`:                                          "proxy",
		`timeout: -1s`:                                                     "timeout",
		`rate_limit: {per: 1s}`:                                            "rate_limit.calls",
		`breaker: {cooldown: 1s}`:                                          "breaker.failures",
		`maintenance: [{from: "25:00"}]`:                                   "maintenance.0.from",
		`maintenance: [{from: "1:00", to: "2:00"}]`:                        "maintenance.0.time_zone",
		`maintenance: [{from: 1:00, to: 2:00, time_zone: UTC, days: [x]}]`: "maintenance.0.days",
		`auth: {bearer: hunter2, basic: {username: u}}`:                    "auth",
		`auth: {bearer: "hunter2\n"}`:                                      "auth.bearer",
		`http_headers: {X-Key: "hunter2\r\nHost: x"}`:                      "http_headers.X-Key",
		`http_headers: {content-length: "1"}`:                              "http_headers.content-length",
		`tls: {min_version: "1.4"}`:                                        "tls.min_version",
		`charset: klingon`:                                                 "charset",
		`login: {expired: [Gone]}`:                                         "login.operation",
		`login: {operation: in, check: "(("}`:                              "login.check",
		`login: {operation: in, headers: {S.id: replay.id}}`:               "login.headers.S.id",
		`ws_security: {sign: {certificate: c, parts: [addressing]}}`:       "ws_security.sign.parts",
	} {
		settings := settingsOf(t, text)
		err := settings.Validate()
		if mistake, ok := errors.AsType[*adapters.SettingError](err); !ok || mistake.Key != key || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want a mistake in %s", text, err, key)
		}
	}
}

func TestSecretNeverPrints(t *testing.T) {
	account := adapters.Account{Username: "ada", Password: "hunter2"}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+[1]v %#[1]v %[1]s %[1]q", account)
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "account", account, "password", account.Password)
	if err := errors.Join(json.NewEncoder(&out).Encode(account), yaml.NewEncoder(&out).Encode(account)); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(out.String(), "hunter2") || strings.Count(out.String(), adapters.Redacted) != 9 {
		t.Error(out.String())
	}
}
