package turn

import "testing"

func TestDrainWithdrawsOnlyATurnThatIsNotBeingMarked(t *testing.T) {
	early, late := newTurn(t.Context(), "early", []*input{{}}), newTurn(t.Context(), "late", []*input{{}})
	early.withdraw()
	if early.commit() == nil {
		t.Error("a withdrawn turn may start")
	}
	first := late.commit()
	late.withdraw()
	if again := late.commit(); first != nil || again != nil {
		t.Errorf("a marked turn cannot start, or start again after its agent died: %v, %v", first, again)
	}
}
