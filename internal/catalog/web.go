package catalog

var web = Type{
	Name: "web", DisplayName: "Web chat",
	Setup:     "A chat page on the daemon's own port, behind its token. It needs no credentials.",
	OwnerOnly: true,
}
