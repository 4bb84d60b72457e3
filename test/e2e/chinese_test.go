package e2e_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

// englishPhrase is three words in a row, which no command, name or ID is.
var englishPhrase = regexp.MustCompile(`(?m)(^| )[A-Za-z][a-z]+ [a-z]+ [a-z]+`)

func TestChineseBotSaysNothingInEnglish(t *testing.T) {
	f, bot := start(t, rig.Keys{"language": "zh-CN", "multiSession": true})
	p := bot.Person(1)
	p.Ask("／help", "其他命令会转给智能体")
	p.Ask("/remember 周二发布", "已记为第 1 条备注")
	p.Press(p.Ask("/loop in 20m 喝水", "仅一次"), "取消")
	p.Sees("已取消定时任务")
	p.Ask("/loop at 25:00 喝水", "时间的写法")
	dictate(p, "你好")
	p.Sees("我还不能听语音")
	p.Ask(say("[FILE: .env]"), "未发送")
	p.Ask("@@stop(max_tokens)", "达到了自身的上限")

	// The daemon's failures reach the chat in its language too.
	p.Press(p.Ask(scripted.Do("fail", "坏了"), "出错：坏了"), "重试")
	p.Sees("出错：坏了")
	p.Ask("@@crash", "意外退出")
	hold(f, p, "重启")
	f.Kill()
	f.Start()
	p.Sees("被重启打断")
	for _, command := range []string{"/status", "/who", "/model", "/mode", "/cancel", "/approve", "/grants", "/sessions", "/workspace", "/diff", "/undo", "/resume", "/clear"} {
		p.Say(command)
	}
	p.Ask("/memory", "周二发布")

	// The operating system's words for an exit stay as they are.
	for line := range strings.Lines(strings.ReplaceAll(p.Transcript(), "exit status", "")) {
		if !strings.HasPrefix(line, "• /") && englishPhrase.MatchString(line) && !strings.Contains(line, "/loop") {
			t.Errorf("in English: %s", line)
		}
	}
}
