package main

import (
	"testing"

	"castile/value"
)

func TestCSVCellsAreNeverFormulas(t *testing.T) {
	for json, want := range map[string]string{
		`"=1+1"`: "'=1+1", `"  @SUM(A1)"`: "'  @SUM(A1)", `"+1"`: "'+1", `"-1"`: "'-1", `"\t=1"`: "'\t=1", `"＝1"`: "'＝1",
		`-1.50`: "-1.50", `"a=b"`: "a=b", `""`: "", `null`: "", `["=1"]`: `["=1"]`,
	} {
		v, err := value.ParseJSON([]byte(json))
		if got := spreadsheetText(v); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", json, got, err, want)
		}
	}
}
