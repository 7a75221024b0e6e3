package scan

import "slices"

// A Field is a name, and its value as JSON.
type Field struct{ Name, JSON string }

// An Object is a JSON object whose fields keep their order, and whose values keep their text.
type Object []Field

// ParseObject reads a text that is one JSON object.
func ParseObject(text string) (Object, error) {
	s := New(text)
	object := s.Object()
	return object, s.End()
}

// Object reads a JSON object.
func (s *Scanner) Object() (object Object) {
	for name := range s.Fields() {
		object = append(object, Field{Name: name, JSON: s.Raw()})
	}
	return object
}

// Raw reads any value, and returns its text.
func (s *Scanner) Raw() string {
	s.Peek()
	start := s.pos
	s.Skip()
	return s.text[start:max(start, s.pos)]
}

// Find returns the field of a name, or nil.
func (o Object) Find(name string) *Field {
	if i := slices.IndexFunc(o, func(field Field) bool { return field.Name == name }); i >= 0 {
		return &o[i]
	}
	return nil
}

// WithoutRepeats returns the object with each name once, in its first place and with its last value.
func (o Object) WithoutRepeats() (distinct Object) {
	places := map[string]int{}
	for _, field := range o {
		if place, isRepeat := places[field.Name]; isRepeat {
			distinct[place] = field
			continue
		}
		places[field.Name] = len(distinct)
		distinct = append(distinct, field)
	}
	return distinct
}

// String returns the object as JSON.
func (o Object) String() string {
	text := []byte{'{'}
	for i, field := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(AppendText(text, field.Name), ':')
		text = append(text, field.JSON...)
	}
	return string(append(text, '}'))
}

// Quote returns a text as a JSON string.
func Quote(text string) string { return string(AppendText(nil, text)) }
