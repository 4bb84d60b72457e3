//go:build bench

package bench_test

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/web"
	"github.com/chanfleet/chanfleet/test/rig"
)

func BenchmarkTurn(b *testing.B) {
	platforms := rig.Platforms()
	platforms["web"] = func() fake.Platform { return web.Start() }
	for _, name := range slices.Sorted(maps.Keys(platforms)) {
		b.Run(name, func(b *testing.B) {
			f, platform := rig.New(b), platforms[name]()
			bot := f.Add("bot", platform, nil)
			f.Start()
			if browser, ok := platform.(*web.Browser); ok {
				browser.Visit(f.URL+"/chat/bot", rig.Token)
			}
			bot.AwaitListening()
			exchange(b, bot, 1, "")
			for b.Loop() {
				exchange(b, bot, 1, "")
			}
		})
	}
}

// BenchmarkBusyChats reports the time for each turn while every chat keeps one going.
func BenchmarkBusyChats(b *testing.B) {
	for _, chats := range []int{30, 300, 3000} {
		b.Run(fmt.Sprint(chats), func(b *testing.B) {
			_, bot := start(b, nil)
			round := func() {
				var everyone sync.WaitGroup
				for n := range chats {
					everyone.Go(func() { exchange(b, bot, n+1, "") })
				}
				everyone.Wait()
			}
			round()
			for b.Loop() {
				round()
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*chats), "µs/turn")
		})
	}
}

func BenchmarkAnswer(b *testing.B) {
	for _, chunks := range []int{150, 15_000, 150_000} {
		b.Run(fmt.Sprint(chunks, "-chunks"), func(b *testing.B) {
			_, bot := start(b, nil)
			for b.Loop() {
				exchange(b, bot, 1, fmt.Sprintf("@@chunks(%d)", chunks))
			}
		})
	}
}

func BenchmarkCommand(b *testing.B) {
	_, bot := start(b, nil)
	in, answers := bot.Address(1, "/status"), 1
	for b.Loop() {
		bot.Say(in)
		answers++
		if err := bot.AwaitAll(b.Context(), in.In, func(all []fake.Message) bool { return len(all) == answers }); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkFile(b *testing.B) {
	for _, size := range []int{20_000, 20_000_000} {
		content := make([]byte, size)
		rand.Read(content)
		b.Run(fmt.Sprint("in-", size), func(b *testing.B) {
			_, bot := start(b, nil)
			p := bot.Person(1)
			in := p.Inbound("read it")
			in.Files = []fake.File{{Name: "data.bin", MIME: "application/octet-stream", Data: content}}
			b.SetBytes(int64(size))
			for b.Loop() {
				bot.Say(in)
				p.Sees("ok")
			}
		})
		b.Run(fmt.Sprint("out-", size), func(b *testing.B) {
			f, bot := start(b, nil)
			f.Must(os.WriteFile(filepath.Join(f.Workspaces[0], "data.bin"), content, 0o600))
			p := bot.Person(1)
			b.SetBytes(int64(size))
			for b.Loop() {
				bot.Say(p.Inbound("@@say([FILE:%20data.bin])"))
				p.Await("the file", func(m fake.Message) bool { return m.File != nil })
			}
		})
	}
}

// BenchmarkWebhook runs from the request to the answer in the chat.
func BenchmarkWebhook(b *testing.B) {
	const secret = "canary-hook-0123456789"
	for _, size := range []int{100, 900_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			f := rig.New(b)
			bot := f.Telegram("bot", nil)
			place := bot.Direct(1)
			f.Channels["bot"]["webhooks"] = rig.Keys{"sources": rig.Keys{"ci": rig.Keys{
				"secret": secret, "targets": rig.Keys{"me": rig.Keys{"chatId": place.Chat}},
			}}}
			f.Start()
			body := `{"eventType":"push","targetRef":"me","title":"Pushed","payload":{"commits":[` + strings.Repeat(`{"id":1},`, size/9) + `{}]}}`
			for answers := 1; b.Loop(); answers++ {
				if status, answer := f.HTTP(http.MethodPost, "/channels/bot/webhooks/ci", body, "x-qwen-webhook-secret", secret); status != http.StatusAccepted {
					b.Fatal(answer)
				}
				f.Must(bot.AwaitAll(b.Context(), place, func(all []fake.Message) bool { return len(all) == answers }))
			}
		})
	}
}

// BenchmarkLifecycleReaders runs a turn until every reader has seen it complete.
func BenchmarkLifecycleReaders(b *testing.B) {
	for _, readers := range []int{1, 100} {
		b.Run(fmt.Sprint(readers), func(b *testing.B) {
			f, bot := start(b, nil)
			completed := make(chan struct{}, 100*readers)
			for range readers {
				request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, f.URL+"/daemon/events/lifecycle", nil)
				f.Must(err)
				request.Header.Set("Authorization", "Bearer "+rig.Token)
				response, err := http.DefaultClient.Do(request) //nolint:bodyclose // The goroutine does.
				f.Must(err)
				go func() {
					defer response.Body.Close()
					for lines := bufio.NewScanner(response.Body); lines.Scan(); {
						if strings.Contains(lines.Text(), `"type":"completed"`) {
							completed <- struct{}{}
						}
					}
				}()
			}
			f.Reload() // The new worker reports from its first turn on.
			for b.Loop() {
				exchange(b, bot, 1, "")
				for range readers {
					<-completed
				}
			}
		})
	}
}
