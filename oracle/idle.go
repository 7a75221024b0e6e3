package oracle

// A runtime reads a long response in pieces, whenever it has nothing else to do.

// stepIdle is the script's "idle never", "idle again" or "idle A 3".
func stepIdle(s step) {
	switch s.args[0] {
	case "never", "again":
		s.neverIdle = s.args[0] == "never"
	default:
		t := s.tab()
		need(t.canIdle(), "a tab with idle work")
		for i := 0; i < number(s.args[1]) && t.canIdle(); i++ {
			t.idle()
		}
	}
}

func (t *tab) canIdle() bool { return t.idleWork && !t.frozen }

// idleNext has one tab do a piece of its work, and reports whether any did.
func (w *World) idleNext() bool {
	t := find(w.tabs, (*tab).canIdle)
	if t == nil || w.neverIdle {
		return false
	}
	t.idle()
	return true
}

func (t *tab) idle() {
	t.w.reach("a response is read in pieces")
	t.hearResponse(t.runtime.Idle)
}
