package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// binder copies a document into the types of file.go. A TOML decoder would
// stop at the first fault; this reports each one and leaves its field unset.
type binder struct {
	doc    *document
	report *report
}

func (b binder) into(target any) {
	b.table("", b.doc.values, reflect.ValueOf(target).Elem())
}

// fields lists the keys of a table, those of embedded types included.
func fields(table reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(table), func(field reflect.StructField) bool { return field.Anonymous })
}

func keysOf(table reflect.Type) []string {
	var names []string
	for _, field := range fields(table) {
		names = append(names, field.Tag.Get("toml"))
	}
	return names
}

func (b binder) table(k key, values map[string]any, target reflect.Value) {
	for _, field := range fields(target.Type()) {
		name, slot := field.Tag.Get("toml"), target.FieldByIndex(field.Index)
		if value, given := values[name]; given {
			if text, ok := value.(string); ok {
				value = strings.TrimSpace(text)
			}
			b.value(k.sub(name), value, slot, field.Tag)
		}
		if field.Tag.Get("required") != "" && slot.IsZero() {
			b.report.fail(b.doc.at(k.sub(name)), "is required")
		}
	}
	known := keysOf(target.Type())
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			b.unknown(k, name, known)
		}
	}
}

func (b binder) unknown(table key, name string, known []string) {
	at := b.doc.at(table.sub(name))
	if strings.HasPrefix(string(table), "async_subagents[") && slices.Contains(syncOnlyKeys(), name) {
		b.report.fail(at, syncOnlyMessage)
		return
	}
	b.report.warn(at, "is not a known key, so it is ignored%s", suggest(name, known))
}

func (b binder) value(k key, value any, target reflect.Value, tag reflect.StructTag) {
	var err error
	switch target.Kind() {
	case reflect.Struct, reflect.Map:
		err = b.mapping(k, value, target)
	case reflect.Slice:
		err = b.list(k, value, target)
	default:
		err = setScalar(value, target, tag)
	}
	if err != nil {
		b.report.fail(b.doc.at(k), "%v", err)
	}
}

func (b binder) mapping(k key, value any, target reflect.Value) error {
	values, ok := value.(map[string]any)
	if !ok {
		return fmt.Errorf("must be a table, not %s", kindOf(value))
	}
	if target.Kind() == reflect.Struct {
		b.table(k, values, target)
		return nil
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		target.SetMapIndex(reflect.ValueOf(name), b.element(k.sub(name), values[name], target.Type()))
	}
	return nil
}

func (b binder) list(k key, value any, target reflect.Value) error {
	items, ok := value.([]any)
	if !ok && target.Type().Elem().Kind() == reflect.Struct {
		return fmt.Errorf("must be a list of tables; begin each with [[%s]]", k)
	} else if !ok {
		return fmt.Errorf("must be a list in square brackets, not %s", kindOf(value))
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		target.Index(i).Set(b.element(k.item(i), item, target.Type()))
	}
	return nil
}

func (b binder) element(k key, value any, container reflect.Type) reflect.Value {
	element := reflect.New(container.Elem()).Elem()
	switch value.(type) {
	case int64, bool: // as in args = ["--port", 3000]
		if element.Kind() == reflect.String {
			value = fmt.Sprint(value)
		}
	}
	b.value(k, value, element, "")
	return element
}

// setScalar checks a value from a file or a variable against its tag. The
// target is changed only by a good value.
func setScalar(value any, target reflect.Value, tag reflect.StructTag) (err error) {
	switch target.Kind() {
	case reflect.Pointer:
		fresh := reflect.New(target.Type().Elem())
		if err = setScalar(value, fresh.Elem(), tag); err == nil {
			target.Set(fresh)
		}
		return err
	case reflect.String:
		value, err = asText(value, tag.Get("enum"))
	case reflect.Int, reflect.Float64:
		value, err = asNumber(value, target.Kind() == reflect.Int, tag)
	case reflect.Bool:
		if _, ok := value.(bool); !ok {
			err = fmt.Errorf("must be true or false, not %s", kindOf(value))
		}
	}
	if err == nil {
		target.Set(reflect.ValueOf(value).Convert(target.Type()))
	}
	return err
}

func asText(value any, enum string) (string, error) {
	text, ok := value.(string)
	if !ok {
		return "", fmt.Errorf("must be text in quotes, not %s", kindOf(value))
	}
	if enum == "" || text == "" {
		return text, nil
	}
	options := strings.Split(enum, ",")
	for _, option := range options {
		if letters(option) == letters(text) {
			return option, nil
		}
	}
	return "", fmt.Errorf("cannot be %q%s", text, choices(text, options))
}

func asNumber(value any, whole bool, tag reflect.StructTag) (float64, error) {
	number, err := strconv.ParseFloat(fmt.Sprint(value), 64)
	if err != nil || math.IsNaN(number) {
		return 0, fmt.Errorf("must be a number, not %s", kindOf(value))
	}
	least, most := limit(tag, "min", 0), limit(tag, "max", math.MaxInt32)
	switch {
	case whole && number != math.Trunc(number):
		return 0, errors.New("must be a whole number")
	case number < least:
		return 0, fmt.Errorf("must be at least %v, not %v", least, value)
	case number > most:
		return 0, fmt.Errorf("must be at most %.0f, not %v", most, value)
	}
	return number, nil
}

func limit(tag reflect.StructTag, name string, otherwise float64) float64 {
	if number, err := strconv.ParseFloat(tag.Get(name), 64); err == nil {
		return number
	}
	return otherwise
}

// kindOf describes a misplaced value without quoting text, which may be secret.
func kindOf(value any) string {
	switch value.(type) {
	case string:
		return "text"
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	}
	return fmt.Sprint(value)
}
