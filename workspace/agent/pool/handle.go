package pool

// Handle refers to a session for as long as it stays loaded. Unlike a Lease, it keeps nobody out.
type Handle struct {
	pool    *Pool
	session *session
	load    int
}

// Handle returns a handle that outlasts the lease.
func (l *Lease) Handle() Handle {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	return Handle{l.pool, l.session, l.session.loads}
}

func (h Handle) loadedLocked() bool {
	return h.session.process != nil && !h.session.process.stopping && h.session.loads == h.load
}

// Pin keeps the session and its process until unpin. It fails if they have gone since the
// handle was made, even if the session has been loaded again.
func (h Handle) Pin() (unpin func(), ok bool) {
	p, s := h.pool, h.session
	p.mu.Lock()
	defer p.mu.Unlock()
	if !h.loadedLocked() {
		return nil, false
	}
	proc := s.process
	s.claims++
	proc.users++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.unclaimLocked(s)
		proc.unuseLocked()
	}, true
}

// SetBackground says whether the session has work that would end with it. If so, it and its
// process may be idle for LongIdle, and lost is called if the session has to leave it sooner.
func (h Handle) SetBackground(working bool, lost func()) {
	unpin, ok := h.Pin()
	if !ok {
		return
	}
	defer unpin() // That sets the idle timers anew.
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if h.loadedLocked() {
		h.session.setBackgroundLocked(working)
		h.session.backgroundLost = lost
	}
}

// AbandonBackground reports all background work as lost, ahead of a shutdown. It returns
// whether there was any.
func (p *Pool) AbandonBackground() bool {
	var reports []func()
	p.mu.Lock()
	for _, s := range p.sessions {
		if s.background {
			reports = append(reports, s.backgroundLost)
			s.setBackgroundLocked(false)
		}
	}
	p.mu.Unlock()
	for _, report := range reports {
		report()
	}
	return reports != nil
}

func (s *session) setBackgroundLocked(working bool) {
	switch {
	case working == s.background:
	case working:
		s.process.background++
	default:
		s.process.background--
	}
	s.background, s.backgroundLost = working, nil
}
