package finding_test

import (
	"fmt"

	"castile/finding"
)

func ExampleList_Sorted() {
	var list finding.List
	for _, line := range []int{9, 2, 9} {
		list.Add(finding.Error, "unknown-name", finding.Pos{File: "a.xpdl", Line: line}, "no qtty%s", finding.Suggest("qtty", []string{"sku", "qty"}))
	}
	for _, f := range list.Sorted() {
		fmt.Println(f)
	}
	// Output:
	// a.xpdl:2: error: no qtty (did you mean "qty"?) [unknown-name]
	// a.xpdl:9: error: no qtty (did you mean "qty"?) [unknown-name]
}
