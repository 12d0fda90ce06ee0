package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

func generated(t *testing.T) (share string) {
	t.Helper()
	var paths []string
	for _, name := range []string{"deltapipe", "tau", "noam-link", "nu-plot"} {
		paths = append(paths, filepath.Join(testbin.Dir(t), name))
	}
	share = t.TempDir()
	if err := run(share, paths); err != nil {
		t.Fatal(err)
	}
	return share
}

// completers are scripts that print what each shell offers for the line in $LINE.
var completers = map[string]string{
	"bash": `read -ra COMP_WORDS <<<"$LINE"
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		. "bash-completion/completions/$COMP_WORDS"
		"_deltapipe_$COMP_WORDS"
		echo "${COMPREPLY[@]}"`,
	"fish": `set fish_complete_path fish/vendor_completions.d
		complete -C $LINE | cut -f1`,
	// zsh completes only on a terminal. After the tab, Ctrl-A makes an echo of the line.
	"zsh": `zmodload zsh/zpty
		zpty shell zsh -fi
		zpty -w shell 'bindkey -e; fpath=($PWD/zsh/site-functions $fpath); autoload compinit; compinit -uD; echo rea""dy'
		zpty -r shell seen '*ready*'
		zpty -w shell $LINE$'\t\C-a''echo g""ot: '
		zpty -r shell seen '*got: *'$'\n'
		echo ${${=seen//$'\r'}[-1]}`,
}

func TestCompletions(t *testing.T) {
	share := generated(t)
	for shell, completer := range completers {
		t.Run(shell, func(t *testing.T) {
			testbin.Need(t, shell)
			for line, want := range map[string]string{
				"tau now-1d --fol":                "--follow",
				"nu-plot --out":                   "--output",
				"deltapipe compa":                 "compact",
				"deltapipe tau --wh":              "--where",
				"deltapipe noam-link emb":         "embed",
				"deltapipe noam-link embed x --f": "--fields",
			} {
				cmd := testbin.Shell(t, share, shell+` -c "$COMPLETER"`)
				cmd.Env = append(cmd.Env, "HOME="+share, "LINE="+line, "COMPLETER="+completer)
				if got, err := cmd.Output(); err != nil || strings.TrimRight(string(got), "= \n") != want {
					t.Errorf("%s: got %q, %v; want %s", line, got, err, want)
				}
			}
		})
	}
}

func TestManPagesKeepExamplesAsTyped(t *testing.T) {
	testbin.Need(t, "mandoc")
	share := generated(t)
	page := testbin.Output(t, share, "mandoc -W error -T utf8 man/man1/*.1")
	for _, want := range []string{
		"tau --follow | sigma 'load>8' | nu time key load\n",
		"tau | noam-link extract 'Game.rounds[*]' --class Round\n",
		"keep only the record with this KEY (repeatable)\n",
		"deltapipe-report - make a web page",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("no page has %q", want)
		}
	}
}
