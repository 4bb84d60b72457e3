package records

import (
	"cmp"
	"slices"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
)

type sighting = *workerpb.Contact

// arrange sorts sightings into direct chats, groups and topics, the latest first.
func arrange(seen []sighting) api.Contacts {
	slices.SortStableFunc(seen, func(a, b sighting) int { return cmp.Compare(b.GetSeen(), a.GetSeen()) })
	var result api.Contacts
	for _, chat := range gather(seen, chatKey) {
		latest := chat[0]
		if !latest.GetTarget().GetGroup() {
			for _, user := range senders(chat) {
				user.ChannelName = latest.GetChannel()
				result.Users = append(result.Users, user)
			}
			continue
		}
		group := api.GroupContact{Contact: contact(latest.GetTarget().GetChat(), latest.GetChatName(), latest), Users: senders(chat)}
		group.ChannelName = latest.GetChannel()
		for _, topic := range gather(chat, func(s sighting) string { return s.GetTarget().GetThread() }) {
			if id := topic[0].GetTarget().GetThread(); id != "" {
				group.Topics = append(group.Topics, api.TopicContact{Contact: contact(id, "", topic[0]), Users: senders(topic)})
			}
		}
		result.Groups = append(result.Groups, group)
	}
	return result
}

// chatKey is one group, or all the direct chats of one sender.
func chatKey(s sighting) [3]string {
	if s.GetTarget().GetGroup() {
		return [3]string{s.GetChannel(), s.GetTarget().GetChat(), ""}
	}
	return [3]string{s.GetChannel(), "", s.GetSender()}
}

func senders(seen []sighting) []api.Contact {
	var users []api.Contact
	for _, same := range gather(seen, sighting.GetSender) {
		users = append(users, contact(same[0].GetSender(), same[0].GetSenderName(), same[0]))
	}
	return users
}

func contact(id, name string, latest sighting) api.Contact {
	return api.Contact{ID: id, Label: cmp.Or(name, id), LastObservedAt: utc(latest.GetSeen())}
}

// gather puts sightings with one key together, and keeps their order.
func gather[Key comparable](seen []sighting, keyOf func(sighting) Key) [][]sighting {
	var sets [][]sighting
	index := map[Key]int{}
	for _, s := range seen {
		key := keyOf(s)
		if _, ok := index[key]; !ok {
			index[key], sets = len(sets), append(sets, nil)
		}
		sets[index[key]] = append(sets[index[key]], s)
	}
	return sets
}
