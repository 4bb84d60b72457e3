// Package service tests Chanfleet as something that stays: upgrades, restarts, backups,
// moves and the user service.
package service
