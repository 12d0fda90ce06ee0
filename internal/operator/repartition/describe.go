// Package repartition describes noam-partition as an operator. Package partition does the work.
package repartition

import (
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/operator"
)

// Definition describes noam-partition.
var Definition = operator.Definition{
	Name:  "noam-partition",
	Form:  "RULE…",
	Flags: []operator.Flag{operator.RulesFlag},
	New:   fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	rules, err := partition.Load(call.Args, call.Value(operator.RulesFlag.Name))
	if err != nil {
		return op, err
	}
	if len(rules) == 0 {
		return op, fault.Usage("give a rule such as EAO, ETF or EAV, or --rules FILE")
	}
	p := partition.NewOperator(rules, env.Out)
	p.Warn = env.Warn
	op.Sink, op.Memory.IsBounded = p.Sink, true
	return op, nil
}
