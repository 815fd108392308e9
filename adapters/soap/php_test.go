package soap_test

import (
	"bufio"
	"os/exec"
	"regexp"
	"testing"

	"castile/adapters"
	"castile/internal/testenv"
	"castile/task"
)

func TestAgainstPHP(t *testing.T) {
	php := testenv.Program(t, "php")
	if exec.Command(php, "--ri", "soap").Run() != nil {
		testenv.Missing(t, "PHP's soap extension")
	}
	server := exec.CommandContext(t.Context(), php, "-S", "127.0.0.1:0", "testdata/shop.php")
	log, _ := server.StderrPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	greeting, _ := bufio.NewReader(log).ReadString('\n')
	a := connect(t, adapters.Settings{
		Endpoint: regexp.MustCompile(`http://[\d.:]+`).FindString(greeting), Gzip: true,
		WSSecurity: &adapters.WSSecurity{UsernameToken: &adapters.UsernameToken{Username: "ada", Password: "hunter2"}},
	})
	for _, port := range []string{"v11/", "v12/"} {
		expect(t, a, callOf(t, port+"Order", `{"item": "Größe <1>"}`), task.Replied, "ada:Größe <1>")
		expect(t, a, callOf(t, port+"Notify", `{"item": "bolt"}`), task.Replied, "{}")
		if f := expect(t, a, callOf(t, port+"Order", `{"item": "gold"}`), task.Faulted, "none left").Fault; f != nil && f.Names[0] != "OutOfStock" {
			t.Errorf("the fault answers to %v", f.Names)
		}
	}
}
