package gateway

import (
	"encoding/json"
	"net/http"
)

// Answer is what a platform's REST API says. A nil Body is no content.
type Answer struct {
	Status int
	Body   any
}

// OK is a successful answer.
func OK(body any) Answer { return Answer{http.StatusOK, body} }

// Failure is an error in the form that both platforms use.
func Failure(status, code int, message string) Answer {
	return Answer{status, Fields{"code": code, "message": message}}
}

// Write sends the answer.
func (a Answer) Write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.Status)
	if a.Body == nil {
		return
	}
	if err := json.NewEncoder(w).Encode(a.Body); err != nil {
		panic(http.ErrAbortHandler)
	}
}
