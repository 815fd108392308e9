package adapters_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"castile/adapters"
	"castile/task"
	"castile/value"
)

func TestRedactsByName(t *testing.T) {
	// What stands between the guillemets must go, and all else stay.
	for _, marked := range []string{
		`<w:UsernameToken><w:Username>ada</w:Username><w:Password Type="x#PasswordText">«a b»</w:Password><w:Nonce>«AQ==»</w:Nonce></w:UsernameToken>`,
		`<NEW_PASSWORD>«<![CDATA[a<b]]>»</NEW_PASSWORD><pwd/><qty>1</qty>`,
		`<ResetPasswordRequest> <user>ada</user><Password>«<v>x</v>»</Password></ResetPasswordRequest>`,
		`<sessionId>«cut short»`,
		`<login xmlns:token="urn:t" password = '«a"b»' user="ada"/>`,
		`<doc>&lt;Passwort a=&quot;b&quot;&gt;«x»&lt;/Passwort&gt;&lt;n&gt;1</doc>`,
		`<doc>&lt;apiKey>«x»&lt;/apiKey></doc>`,
		`{"access_token" : "«a\"b»", "pwd":«1234», "note": "the password is wrong"}`,
		`GET /x?sap-client=100&sap-password=«abc»&b=1`,
		`Your password has expired`,
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		want := regexp.MustCompile("«.*?»").ReplaceAllString(marked, adapters.Redacted)
		if got := adapters.NewRedactor().Text(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestRedactsConfiguredSecrets(t *testing.T) {
	settings := settingsOf(t, `
endpoint: https://host/x?client=100&key=query-key
proxy: http://p:pp@proxy
auth: {basic: {username: ada, password: 'a&b"c d'}}
http_headers: {sap-client: "100", Authorization: Custom header-key}
login: {operation: in, input: {user: ada}, secrets: {pin: "4711"}}`)
	got := adapters.NewRedactor(settings.Secrets()...).Text(
		`ada 100 apple pp query-key header-key 4711 a&b"c d a&amp;b&quot;c d a&amp;b&#34;c d a&b\"c d a%26b%22c+d YWRhOmEmYiJjIGQ=`)
	if want := "ada 100 apple" + strings.Repeat(" "+adapters.Redacted, 10); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRedactsEveryPartOfAnOutcomeButTheData(t *testing.T) {
	const secret = "correct-horse"
	data, _ := value.ParseJSON([]byte(`{"echo": ["x correct-horse"], "qty": "4711", "token": "t"}`))
	o := task.Outcome{
		Reply: data, Headers: data.(*value.Object), Message: secret, Warnings: []string{secret},
		Fault: &task.Fault{Message: secret, Detail: data}, Request: []byte(secret), Response: []byte(secret),
	}
	adapters.NewRedactor(secret, "4711").Record(&o)
	if all := o.Message + o.Warnings[0] + o.Fault.Message + string(o.Request) + string(o.Response); all != strings.Repeat(adapters.Redacted, 5) {
		t.Error(all)
	}
	if got := value.JSON(o.Fault.Detail); got != `{"echo":["x [redacted]"],"qty":"[redacted]","token":"[redacted]"}` {
		t.Error(got)
	}
	if got := value.JSON(o.Reply); got != `{"echo":["x correct-horse"],"qty":"4711","token":"t"}` || value.JSON(o.Headers) != got {
		t.Errorf("the process's data became %s", got)
	}
}

func FuzzRedact(f *testing.F) {
	f.Add([]byte(`<a pwd="x"><token>&lt;secret&gt;</token>{"nonce":"\`))
	redactor := adapters.NewRedactor("hunter2")
	f.Fuzz(func(t *testing.T, data []byte) {
		before := bytes.Clone(data)
		if bytes.Contains(redactor.Bytes(data), []byte("hunter2")) || !bytes.Equal(data, before) {
			t.Error("the secret stayed, or the input changed")
		}
	})
}
