package testscripts

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// The answers in this file were computed from the snapshot files, without deltapipe.

func TestQuestionsAboutOslo(t *testing.T) {
	dir := unpacked(t, "oslo-bikes.tar.xz")
	testbin.Output(t, dir, `noam-ingest --class station --records data.stations --id station_id --time-from last_updated oslo-bikes/*.json &&
		tau --stale never | pi bikes=num_bikes_available | deltapipe append --db short`)
	const (
		all   = "tau --db short | "
		days  = "tau --db short 2023-04-19 d6 | "
		one   = "tau --db short 2023-04-19 d6 --key station:377 | "
		total = " | psi CNT life.duration,SUM | nu --last --no-header CNT life.duration.SUM"
	)
	checkAnswers(t, dir, [][2]string{
		{all + "sigma bikes=0 | lambda --min 30m" + total, "4691\t1642778164\n"},
		{all + "sigma --bridge 1h bikes=0 | lambda" + total, "3316\t1647346006\n"},
		{all + "sigma --for 1h bikes=0 | grep -c create", "3930\n"},
		{all + "sigma bikes=0 | lambda | psi life.duration,MEDIAN | nu --last --no-header life.duration.MEDIAN", "8639\n"},
		{
			days + "phi --align d1 bikes,SPANAVG | psi bikes.SPANAVG,SUM | nu --no-header bikes.SPANAVG.SUM",
			"1711.9625\n1866.1404\n1875.2078\n1880.7265\n1914.7455\n1997.3855\n",
		},
		{
			all + "psi bikes,SUM | phi all bikes.SUM,MAX bikes.SUM,ARGMAX | nu --no-header bikes.SUM.MAX bikes.SUM.ARGMAX",
			"2055\t2023-04-25T03:24:35Z\n",
		},
		{
			"tau --db short --tz Europe/Oslo 2023-04-19 d6 | psi bikes,SUM | phi all --fold weekday,hour bikes.SUM,PAVG | nu --no-header --limit 3 weekday hour bikes.SUM.PAVG",
			"1\t0\t1918.2244\n1\t1\t1922.2689\n1\t2\t1923\n",
		},
		{one + "phi d3 --every d1 bikes,PAVG | nu --no-header bikes.PAVG", "1.7068\n0.9704\n1.7415\n3.2803\n"},
		{one + "phi --align w1 bikes,PAVG | pi --keep 'gain=bikes.PAVG - prev(bikes.PAVG)' | nu --no-header gain", "\n3.8974\n"},
		{one + "phi all bikes,MEDIAN bikes,P90 | nu --no-header bikes.MEDIAN bikes.P90", "2\t6\n"},
		{
			`deltapipe sql --db short --no-header "SELECT key, tSPANAVG(bikes) AS mean, tARGMAX(bikes), tINTEGRAL(bikes)/3600 AS hours
				AT '2023-04-19' PLUS 6 DAYS ORDER BY mean DESC LIMIT 2"`,
			"station:392\t33.5573\t2023-04-22T11:03:43Z\t4832.2558\nstation:599\t31.0116\t2023-04-19T06:42:27Z\t4465.6642\n",
		},
		{"deltapipe log --db short --no-header station:377 1681970400 1h", "2023-04-20T06:04:24Z\tchanged\tbikes\t0\t1\n"},
	})
}

func TestQuestionsAboutKnownExploitedVulnerabilities(t *testing.T) {
	dir := unpacked(t, "kev.tar.xz")
	testbin.Output(t, dir, "noam-ingest --records vulnerabilities --id cveID --time-from @name --skip-bad kev")
	checkAnswers(t, dir, [][2]string{
		{"tau | psi CNT | phi --align mo1 CNT,GROWTH | nu --no-header CNT.GROWTH", "1\n27\n32\n15\n25\n18\n21\n13\n"},
		{
			"tau | lambda --by knownRansomwareCampaignUse | sigma knownRansomwareCampaignUse=Unknown '!life.open_end' | psi CNT | nu --last --no-header CNT",
			"48\n",
		},
		{"tau --at 2025-06-01 | sigma 'date(dueDate) > @time' | psi CNT | nu --no-header CNT", "17\n"},
	})
}

// checkAnswers compares each pipeline's output, rounded to four decimals, with its answer.
func checkAnswers(t *testing.T, dir string, questions [][2]string) {
	t.Helper()
	for _, q := range questions {
		if got := rounded(t, testbin.Output(t, dir, q[0])); got != q[1] {
			t.Errorf("%s printed %q, not %q", q[0], got, q[1])
		}
	}
}

func rounded(t *testing.T, text string) string {
	return regexp.MustCompile(`\d+\.\d+`).ReplaceAllStringFunc(text, func(number string) string {
		f, err := strconv.ParseFloat(number, 64)
		must(t, err)
		return strconv.FormatFloat(f, 'f', 4, 64)
	})
}
