package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"deepagent/internal/permission"
)

const (
	maxCommands = 1000
	// maxPlaces bounds the folders that a command may be in, after cds that may have failed.
	maxPlaces = 8
)

// survey collects what a shell line needs, without running any of it.
type survey struct {
	workspace, home string
	line            string // the text that positions refer to
	needs           []permission.Need
	seen            map[permission.Need]bool
	commands        int
	listings, names int // folders listed for globs, and what words have expanded to
	lookups         int // the work of following links
	err             error
}

// places are the folders in which the shell may be at some point of a line.
type places []string

func (p places) or(other places) places {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(p, other))))
}

func needsOf(line, workspace, home string) ([]permission.Need, error) {
	s := &survey{workspace: workspace, home: home, seen: map[permission.Need]bool{}}
	if err := s.script(line, places{workspace}); err != nil && s.err == nil {
		// Bash would run the lines before the fault, and nobody could say what they do.
		return nil, fmt.Errorf("The command is not valid bash, so none of it was run: %w", err)
	}
	if !slices.ContainsFunc(s.needs, func(need permission.Need) bool { return need.Kind == permission.Run }) {
		s.unclear(line) // so that the rules on execute have their say
	}
	return s.needs, s.err
}

func (s *survey) need(need permission.Need) {
	if !s.seen[need] {
		s.seen[need] = true
		s.needs = append(s.needs, need)
	}
}

func (s *survey) unclear(text string) {
	s.need(permission.Need{Kind: permission.Unclear, Target: text})
}

func (s *survey) source(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s.line))
	return s.line[min(int(node.Pos().Offset()), end):end]
}

func (s *survey) script(line string, at places) error {
	file, err := parse(line)
	if errors.Is(err, errTooDeep) {
		s.err = err
	}
	if err != nil {
		return err
	}
	defer func(outer string) { s.line = outer }(s.line)
	s.line = line
	s.commands += len(line) / 500 // or an eval of an eval of a long line would take long
	if deceptive(line) {
		s.unclear(line)
	}
	s.sequence(file.Stmts, at)
	return nil
}

// deceptive reports whether bash, the parser and a person could read the line
// differently: a control character, or a backslash at the end of a comment.
func deceptive(line string) bool {
	for row := range strings.Lines(line) {
		if strings.Contains(row, "#") && strings.HasSuffix(row, "\\\n") {
			return true
		}
	}
	return strings.ContainsFunc(line, func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r)
	})
}

func (s *survey) sequence(list []*syntax.Stmt, at places) places {
	for _, stmt := range list {
		_, at = s.statement(stmt, at)
	}
	return at
}

// statement returns where the shell may be if the statement succeeds, and where in any case.
func (s *survey) statement(stmt *syntax.Stmt, at places) (success, after places) {
	if s.spent() {
		return at, at
	}
	success, after = s.command(stmt.Cmd, at)
	for _, redirect := range stmt.Redirs {
		s.redirect(redirect, at)
	}
	switch {
	case stmt.Background:
		return at, at
	case len(after) > maxPlaces:
		s.unclear(s.source(stmt))
		return success[:min(len(success), maxPlaces)], after[:maxPlaces]
	case stmt.Negated:
		return after, after
	}
	return success, after
}

// spent counts a command, and reports whether there are too many.
func (s *survey) spent() bool {
	if s.commands++; s.commands > maxCommands {
		s.err = fmt.Errorf("The line has more than %d parts. Put them in a script with write_file, and run that.", maxCommands)
	}
	return s.err != nil
}

func (s *survey) command(command syntax.Command, at places) (success, after places) {
	switch command := command.(type) {
	case nil:
	case *syntax.CallExpr:
		s.inside(command, at)
		success = s.call(command, at)
		return success, success.or(at)
	case *syntax.BinaryCmd:
		return s.binary(command, at)
	case *syntax.Subshell:
		s.sequence(command.Stmts, at)
	case *syntax.Block:
		at = s.sequence(command.Stmts, at)
	case *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause, *syntax.TimeClause:
		s.inside(command, at)
	default: // functions, declarations, arithmetic, [[ ]] and coprocesses
		s.unclear(s.source(command))
		s.inside(command, at)
	}
	return at, at
}

func (s *survey) binary(command *syntax.BinaryCmd, at places) (success, after places) {
	success, after = s.statement(command.X, at)
	switch command.Op {
	case syntax.AndStmt:
		success, later := s.statement(command.Y, success)
		return success, after.or(later)
	case syntax.OrStmt:
		_, after = s.statement(command.Y, after)
		return after, after
	}
	s.statement(command.Y, at) // each side of a pipe has a shell of its own
	return at, at
}

// inside surveys the statements and expansions within a node.
func (s *survey) inside(outer syntax.Node, at places) {
	syntax.Walk(outer, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			if _, after := s.statement(node, at); !slices.Equal(after, at) {
				s.unclear(s.source(node)) // a cd in a branch or loop
			}
			return false
		case *syntax.WordIter:
			s.loop(node, at)
		case *syntax.Assign:
			s.assignment(node, at)
		}
		if text := s.evaluated(node); text != "" {
			s.unclear(text)
		}
		return true
	})
}

// evaluated returns the text of a node in which bash may run what looks like
// data: a variable in arithmetic can hold a substitution, for one.
func (s *survey) evaluated(node syntax.Node) string {
	switch node := node.(type) {
	case *syntax.ArithmExp:
		if text := s.source(node); strings.Trim(text[min(1, len(text)):], "0123456789+-*/%() ") != "" {
			return text
		}
	case *syntax.ParamExp:
		if text := s.source(node); node.Param == nil || strings.Trim(text, "${}") != strings.Trim(node.Param.Value, "$") {
			return text
		}
	case *syntax.CmdSubst:
		if text := s.source(node); node.Backquotes && strings.Contains(text, `\`) || node.TempFile || node.ReplyVar {
			return text
		}
	case *syntax.CStyleLoop, *syntax.ExtGlob:
		return s.source(node)
	}
	return ""
}

func (s *survey) loop(loop *syntax.WordIter, at places) {
	// Variables that steer programs are in capitals, but for the proxies.
	if name := loop.Name.Value; name != strings.ToLower(name) || strings.HasSuffix(name, "_proxy") {
		s.unclear(s.source(loop))
	}
	for _, item := range loop.Items {
		s.secrets(s.word(item, at), at)
	}
}

func (s *survey) assignment(assign *syntax.Assign, at places) {
	if assign.Name == nil || assign.Index != nil || assign.Array != nil || !among(harmlessVariables, assign.Name.Value) {
		s.unclear(s.source(assign))
	}
	if assign.Value != nil {
		s.secrets(s.word(assign.Value, at), at)
	}
}
