      # For a later `@issuelens apply` or `undo`. The action's own upload needs v4, which Enterprise Server lacks.
      - name: Keep the record
        if: ${{ !cancelled() && steps.issuelens.outputs.record-path }}
        continue-on-error: true # the work is done, and storage may be full
        uses: actions/upload-artifact@c6a366c94c3e0affe28c06c8df20a878f24da3cf # v3.2.2
        with:
          name: ${{ steps.issuelens.outputs.record-name }}
          path: ${{ steps.issuelens.outputs.record-path }}
          retention-days: 30
