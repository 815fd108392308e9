package xpdl_test

import (
	"fmt"
	"log"

	"castile/xpdl"
)

func ExampleParse() {
	pkg, findings, err := xpdl.Parse("order.xpdl", []byte(`<Package xmlns="http://www.wfmc.org/2009/XPDL2.2" Id="shop">
  <WorkflowProcesses><WorkflowProcess Id="order">
    <Activities>
      <Activity Id="check" Name="In stock?"><Route/></Activity>
      <Activity Id="ship" Name="Ship"/>
    </Activities>
    <Transitions>
      <Transition Id="yes" From="check" To="ship"><Condition>stock > 0</Condition></Transition>
      <Transition Id="no" From="check" To="refuse"><Condition Type="OTHERWISE"/></Transition>
    </Transitions>
  </WorkflowProcess></WorkflowProcesses>
</Package>`))
	if err != nil {
		log.Fatal(err)
	}
	start := pkg.Process("order").Starts[0]
	fmt.Println(start.Label(), start.Split)
	for _, t := range start.Out {
		fmt.Println(t.To.Label(), "if", t.Condition.Text)
	}
	for _, f := range findings {
		fmt.Println(f.Pos, f.Severity, f.Code)
	}
	// Output:
	// In stock? exclusive
	// Ship if stock > 0
	// order.xpdl:9 error dangling-transition
}
