package overview

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

var (
	//go:embed page/page.html
	pageMarkup string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/text.js
	textScript string
	//go:embed page/chart.js
	chartScript string
	//go:embed page/page.js
	pageScript string
)

// A page is what page.js reads. Users' text reaches the file only as this JSON.
type page struct {
	Class string  `json:"class"`
	Zone  string  `json:"zone"`
	From  instant `json:"from"`
	To    instant `json:"to"`
	Made  instant `json:"made"`

	Health   health `json:"health"`
	Totals   totals `json:"totals"`
	Count    chart  `json:"count"`
	Activity chart  `json:"activity"`
	// Charts has the times of the records' charts.
	Charts  chart        `json:"charts"`
	Fields  []*field     `json:"fields,omitempty"`
	Records []pageRecord `json:"records,omitempty"`
	LeftOut []string     `json:"leftOut,omitempty"`
}

func (p *page) leaveOut(format string, args ...any) {
	p.LeftOut = append(p.LeftOut, fmt.Sprintf(format, args...))
}

func (p *page) write(out io.Writer) error {
	data, err := json.Marshal(p) // which escapes <
	if err != nil {
		return err
	}
	script := `"use strict";` + "\n" + textScript + chartScript + pageScript
	hash := sha256.Sum256([]byte(script))
	_, err = strings.NewReplacer(
		"{{class}}", p.Class, // a name has only letters, digits, _ and -
		"{{style}}", pageStyle,
		"{{script}}", script,
		"{{hash}}", base64.StdEncoding.EncodeToString(hash[:]),
		"{{data}}", string(data),
	).WriteString(out, pageMarkup)
	return err
}
