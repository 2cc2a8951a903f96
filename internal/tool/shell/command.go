package shell

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"deepagent/internal/permission"
)

// Lists of names, each with a space on either side.
const (
	harmlessVariables = " CI NO_COLOR FORCE_COLOR TERM TZ LANG LC_ALL DEBUG NODE_ENV CGO_ENABLED GOOS GOARCH RUST_BACKTRACE RUST_LOG" +
		" PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE "
	// inert commands neither open nor evaluate their arguments.
	inert = " echo exit sleep true false : "
	// shells run the script that follows -c.
	shells = " sh bash dash zsh ksh ash fish su "
	// wrappers run a command that is among their arguments.
	wrappers = " env xargs sudo doas nohup nice ionice timeout time watch stdbuf setsid chroot unshare nsenter flock taskset" +
		" strace script parallel busybox command builtin exec "
	// steering builtins evaluate text, or change what later words mean.
	steering = " eval source . alias trap hash enable shopt read mapfile readarray getopts unset pushd popd fc compgen complete bind jobs "
	// maxWrapped is how far into a wrapper's arguments its command may start.
	maxWrapped = 12
)

// trapdoors are the options with which a harmless program runs another, or writes where it is told.
var trapdoors = map[string]string{
	"find":   " -exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls ",
	"fd":     " -x -X --exec --exec-batch ",
	"git":    " --config-env --exec-path --exec --upload-pack --receive-pack --output --extcmd --open-files-in-pager -O ",
	"go":     " -exec --exec -toolexec --toolexec -vettool --vettool ",
	"npm":    " --script-shell --node-options ",
	"make":   " --eval -E ",
	"rg":     " --pre --hostname-bin ",
	"sort":   " --compress-program --output -o ",
	"tar":    " --to-command --checkpoint-action --use-compress-program -I ",
	"printf": " -v ",
	"test":   " -v ",
	"[":      " -v ",
	"wait":   " -p ",
	"set":    " -k keyword ",
}

func among(list, name string) bool {
	return name != "" && !strings.Contains(name, " ") && strings.Contains(list, " "+name+" ")
}

// call surveys a simple command, and returns where the shell is if it succeeds.
func (s *survey) call(call *syntax.CallExpr, at places) places {
	if len(call.Args) == 0 {
		return at
	}
	words := make([]word, len(call.Args))
	for i, arg := range call.Args {
		words[i] = s.word(arg, at)
	}
	name, args := words[0], words[1:]
	text := spell(words)
	vague := false
	if !among(inert, name.value) {
		for _, arg := range args {
			s.secrets(arg, at)
			vague = vague || arg.vague
		}
	}
	s.need(permission.Need{Kind: permission.Run, Target: text, Vague: vague})
	if !name.fixed || s.indirect(words, at) {
		s.unclear(text)
	}
	if name.value != "cd" {
		return at
	}
	if len(args) != 1 || !args[0].fixed || strings.HasPrefix(args[0].value, "-") {
		s.unclear(text)
		return at
	}
	var next places
	for _, dir := range at {
		path := joined(dir, args[0].value)
		next = append(next, filepath.Clean(path))
		if physical := s.followed(path); physical != s.followed(filepath.Clean(path)) {
			next = append(next, physical) // where bash goes if link/.. leads nowhere as written
		}
	}
	return next.or(nil)
}

// indirect reports whether a command runs something other than it names. What
// can be told of that is surveyed too, so that deny rules and guards see it.
func (s *survey) indirect(words []word, at places) bool {
	program, args := path.Base(words[0].value), words[1:]
	if s.scripts(program, args, at) {
		return true
	}
	if len(args) == 0 || program == "command" && args[0].value == "-v" {
		return among(steering, program)
	}
	start := 0
	if !among(wrappers, program) {
		if start = trapdoor(program, args); start < 0 {
			return among(steering, program)
		}
	}
	// Each wrapper has its own options, so the command may start at any word.
	for i := start; i < min(len(args), start+maxWrapped) && !s.spent(); i++ {
		if !strings.HasPrefix(args[i].value, "-") {
			s.unclear(spell(args[i:]))
			s.scripts(path.Base(args[i].value), args[i+1:], at)
		}
	}
	return true
}

// scripts surveys the text given to eval or a shell, and reports whether the program is such a one.
func (s *survey) scripts(program string, args []word, at places) bool {
	var script []string
	switch option := slices.IndexFunc(args, func(arg word) bool { return strings.HasPrefix(arg.value, "-") && strings.HasSuffix(arg.value, "c") }); {
	case program == "eval":
		for _, arg := range args {
			script = append(script, arg.value)
		}
	case !among(shells, program):
		return false
	case option >= 0 && option+1 < len(args):
		script = append(script, args[option+1].value)
	case len(args) > 0 && args[0].fixed && !strings.HasPrefix(args[0].value, "-"):
		return false // a script file is a program like any other
	}
	if !s.spent() {
		_ = s.script(strings.Join(script, " "), at) // the command is unclear whether or not this parses
	}
	return true
}

// trapdoor returns the position of an argument that is one, or -1.
func trapdoor(program string, args []word) int {
	options := trapdoors[program]
	leading := program == "git" // git's own -c comes before the subcommand
	for i, arg := range args {
		name, _, _ := strings.Cut(arg.value, "=")
		short := len(name) > 2 && name[0] == '-' && among(options, name[:2])
		if among(options, name) || short || leading && name == "-c" {
			return i
		}
		leading = leading && (strings.HasPrefix(name, "-") || i > 0 && args[i-1].value == "-C")
	}
	return -1
}

func spell(words []word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.text
	}
	return strings.Join(texts, " ")
}
