package chaos_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/chanfleet/chanfleet/test/chaos"
	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/rig"
)

// job is a schedule that fires every minute while the faults strike.
type job struct {
	chaos.Schedule
	bot   bot
	owner *rig.Person
	id    string
}

// addJobs gives each bot a schedule in each workspace.
func addJobs(f *rig.Fleet, bots []bot) (jobs []*job) {
	for _, b := range bots {
		for _, folder := range f.Workspaces {
			n := 1000 + len(jobs)
			j := &job{Schedule: chaos.Schedule{Chat: b.chat(n), Word: fmt.Sprint("tick", n), Folder: folder}, bot: b, owner: b.Person(n)}
			j.owner.Ask("/workspace use "+filepath.Base(folder), "Now working")
			j.Possibly.From = time.Now()
			added := j.owner.Ask(fmt.Sprintf(`/loop add "* * * * *" @@sleep(1000) @@say(%s-) @@count`, j.Word), "Added the schedule")
			j.id, j.Surely.From = regexp.MustCompile(`[0-9a-f]{8}`).FindString(added.Text), time.Now()
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// outcomes leaves out the confirmation, which quotes the prompt.
func (j *job) outcomes(all []fake.Message) []fake.Message {
	return slices.DeleteFunc(slices.Clone(all), fake.Containing("Added the schedule"))
}

// cancel waits for the occurrences that are due, ends the schedule and returns its record.
func (j *job) cancel(f *rig.Fleet) *chaos.Schedule {
	j.Surely.To = time.Now()
	_ = j.bot.AwaitAll(f.Context(), j.owner.Place, func(all []fake.Message) bool { // The checker reports what is missing.
		ends := slices.DeleteFunc(j.outcomes(all), func(m fake.Message) bool { return rig.IsPreview(m) || !j.Ends(m) })
		return len(ends) >= j.Surely.Minutes()
	})
	j.owner.Ask("/loop cancel "+j.id, "Cancelled the schedule")
	j.Possibly.To = time.Now()
	awaitIdle(f)
	j.Shown = j.outcomes(shown(j.bot, j.owner.Place))
	return &j.Schedule
}
