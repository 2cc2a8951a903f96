package agentproto

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"deepagent/internal/protocol"
)

// mostListed is the longest page of any list.
const mostListed = 1000

// Page is the part of a list that a client asks for.
type Page struct {
	Limit  int `json:"limit"`
	Offset int `json:"offset"`
}

// Check refuses a page that makes no sense, and gives one without a limit the usual 10.
func (p *Page) Check() error {
	if p.Limit = cmp.Or(p.Limit, 10); p.Limit < 0 || p.Limit > mostListed {
		return protocol.Faultf("limit must be from 1 to %d", mostListed)
	}
	if p.Offset < 0 {
		return protocol.Faultf("offset must be 0 or more")
	}
	return nil
}

// Cut returns a page of a list, which is never nil.
func Cut[T any](list []T, page Page) []T {
	list = list[min(page.Offset, len(list)):]
	return append([]T{}, list[:min(page.Limit, len(list))]...)
}

// Contains reports whether a JSON object has every field of a filter, at any
// depth. The filter may compare with $eq, $ne, $gt, $gte, $lt and $lte.
func Contains(object, filter json.RawMessage) bool {
	if protocol.Given(filter) == nil {
		return true
	}
	var value, wanted any
	return json.Unmarshal(object, &value) == nil && json.Unmarshal(filter, &wanted) == nil && matches(value, wanted)
}

// CheckFilter refuses a filter that Contains would not understand.
func CheckFilter(field string, filter json.RawMessage) error {
	if protocol.Given(filter) == nil {
		return nil
	}
	var conditions map[string]any
	if json.Unmarshal(filter, &conditions) != nil {
		return protocol.Faultf("%s must be an object", field)
	}
	return checkOperators(field, conditions)
}

func checkOperators(field string, conditions map[string]any) (err error) {
	for key, operand := range conditions {
		if strings.HasPrefix(key, "$") {
			err = cmp.Or(err, OneOf("an operator in "+field, key, "$eq", "$ne", "$gt", "$gte", "$lt", "$lte"))
		} else if inner, ok := operand.(map[string]any); ok {
			err = cmp.Or(err, checkOperators(field, inner))
		}
	}
	return err
}

func matches(value, wanted any) bool {
	conditions, isObject := wanted.(map[string]any)
	if !isObject {
		return reflect.DeepEqual(value, wanted)
	}
	fields, _ := value.(map[string]any)
	for key, operand := range conditions {
		if strings.HasPrefix(key, "$") && !compares(value, key, operand) || !strings.HasPrefix(key, "$") && !matches(fields[key], operand) {
			return false
		}
	}
	return true
}

var orders = map[string][]int{"$gt": {1}, "$gte": {0, 1}, "$lt": {-1}, "$lte": {-1, 0}}

func compares(value any, operator string, operand any) bool {
	if operator == "$eq" || operator == "$ne" {
		return reflect.DeepEqual(value, operand) == (operator == "$eq")
	}
	return ordered[float64](value, operand, orders[operator]) || ordered[string](value, operand, orders[operator])
}

func ordered[T cmp.Ordered](value, operand any, allowed []int) bool {
	a, isT := value.(T)
	b, alsoT := operand.(T)
	return isT && alsoT && slices.Contains(allowed, cmp.Compare(a, b))
}

// NamespaceQuery is what a client posts to list the store's namespaces.
type NamespaceQuery struct {
	Prefix   []string `json:"prefix"`
	Suffix   []string `json:"suffix"`
	MaxDepth int      `json:"max_depth"`
	Page
}

// Select returns those of some ordered namespaces that are asked for. A label of * matches any.
func (q NamespaceQuery) Select(namespaces [][]string) [][]string {
	fits := func(label, wanted string) bool { return wanted == "*" || label == wanted }
	var found [][]string
	for _, labels := range namespaces {
		if !slices.EqualFunc(labels[:min(len(q.Prefix), len(labels))], q.Prefix, fits) || !slices.EqualFunc(labels[max(0, len(labels)-len(q.Suffix)):], q.Suffix, fits) {
			continue
		}
		if q.MaxDepth > 0 {
			labels = labels[:min(q.MaxDepth, len(labels))]
		}
		found = append(found, labels)
	}
	return Cut(slices.CompactFunc(found, slices.Equal), q.Page)
}
