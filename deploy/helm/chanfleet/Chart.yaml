apiVersion: v2
name: chanfleet
description: Coding agents in chat, with workspaces and their bots spread over pods
version: 0.1.0
kubeVersion: ">=1.25.0-0"
