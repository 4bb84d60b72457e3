package worker

import (
	"context"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// QuietHost is a Host with nobody to tell.
type QuietHost struct{}

// Connecting implements Host.
func (QuietHost) Connecting(string) {}

// Connected implements Host.
func (QuietHost) Connected(context.Context, string, error) {}

// Ready implements Host.
func (QuietHost) Ready() error { return nil }

// Changed implements Host.
func (QuietHost) Changed(string, error) {}

// Publish implements Host.
func (QuietHost) Publish(chat.Event) {}
