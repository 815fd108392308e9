package e2e

import (
	"os"
	"testing"

	"castile/internal/testenv"
)

func TestEmbeddedBrokerServesOneEngine(t *testing.T) {
	database := testenv.Postgres(t)
	f := newFirm(t, "--db", database, "--broker-listen", freeAddress(t), "--broker-dir", t.TempDir())
	f.admit("a")
	second := execute(t, []string{"CASTILE_ADMIN_PASSWORD=" + password}, testenv.Binary(t), "serve", "--listen", freeAddress(t),
		"--db", database, "--broker-listen", freeAddress(t), "--broker-dir", t.TempDir())
	contains(t, second.body, "another engine uses this database")
	f.stop(os.Kill)
	f.start()
	f.awaitServer("a", "health", "new")
}
